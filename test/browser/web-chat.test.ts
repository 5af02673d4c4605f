import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { launchBrowser } from './browser.ts';

test('the web example shows each answer once, keeps markup as text, and stops at Ctrl-C', async () => {
  const browser = await launchBrowser();
  const cwd = mkdtempSync(join(tmpdir(), 'sayso-web-'));
  const example = spawn('node', [resolve('examples/web-chat.mjs')], { cwd, stdio: ['ignore', 'pipe', 'inherit'] });
  try {
    const [address] = await once(example.stdout, 'data');
    const page = await browser.newPage();
    await page.goto(String(address).trim());
    await page.getByLabel('Message').fill('<b>Hello</b>');
    await page.getByRole('button').click();
    await page.getByText('Ada: ').waitFor();
    expect(await page.locator('p').allTextContents()).toEqual([
      'You: <b>Hello</b>',
      'Ada: This answer was streamed to your page, a word at a time.',
      '',
    ]);
    example.kill('SIGINT');
    expect(await once(example, 'exit')).toEqual([0, null]);
  } finally {
    example.kill();
    await browser.close();
    rmSync(cwd, { recursive: true });
  }
}, 60_000);
