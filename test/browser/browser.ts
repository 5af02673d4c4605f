import { execSync } from 'node:child_process';
import { chromium } from 'playwright-core';

/** The system's Chromium, or the browser that `CHROMIUM` names. */
export const launchBrowser = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM ?? execSync('command -v chromium', { encoding: 'utf8' }).trim(),
  });
