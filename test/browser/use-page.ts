import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { exportLog } from '../../journal/export-log.ts';
import { openLogFile } from '../../journal/log-file.ts';
import { createTestHost } from '../../testing/index.ts';
import { serveVisualiser } from '../../visualiser/index.ts';
import { Project } from '../cli/project.ts';
import { launchBrowser } from './browser.ts';

/** The page that the running test has opened. */
export let page;
let browser, complaints, cleanUps;

/** A test fails if its page throws, breaks its content policy or asks for anything from elsewhere. */
export function usePage() {
  beforeAll(async () => (browser = await launchBrowser()));
  afterAll(() => browser.close());
  beforeEach(() => void ([complaints, cleanUps] = [[], []]));
  afterEach(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
    expect(complaints).toEqual([]);
  });
}

/** It opens on the charts, unless it is given a `hash`. `now` sets the browser's clock. */
export async function open(url, { hash = '#view=steps', now, ...options } = {}) {
  const opened = (page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options }));
  cleanUps.push(() => opened.close());
  page.setDefaultTimeout(15_000);
  page.on('pageerror', (error) => complaints.push(error));
  page.on('console', (message) => message.text().startsWith('Failed to load') || complaints.push(message.text()));
  page.on('request', (request) => request.url().startsWith(url) || complaints.push(request.url()));
  if (now) await page.clock.setSystemTime(now);
  await page.goto(url + hash);
}

export async function visit(source, { room, ...options } = {}) {
  const visualiser = await serveVisualiser(source, { room });
  cleanUps.push(visualiser.close);
  await open(visualiser.url, options);
  return visualiser;
}

/** As an operator opens it, with the URL that is printed. */
export const visitChats = (source, options?) => visit(source, { hash: '', ...options });

export async function newHost(options?) {
  const kit = await createTestHost({
    ...options,
    ...(!options?.agents && { agent: { forks: false, ...options?.agent } }),
  });
  cleanUps.push(kit.stop);
  return kit;
}

export function newProject() {
  const project = new Project();
  cleanUps.push(() => project.dispose());
  return project;
}

/** `edit` gets the file's path before it is opened. */
export async function exported(host, { redact = false, edit = async (path) => path } = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'sayso-'));
  const path = join(folder, 'log.jsonl');
  await exportLog(host, path, { redact });
  await edit(path);
  const log = await openLogFile(path);
  cleanUps.push(() => rm(folder, { recursive: true }), log.close);
  return log;
}

/** Collects a command's output. The function that it returns waits for a match in that. */
export function watchOutput(child) {
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
  return (pattern) =>
    new Promise((resolve, reject) => {
      const look = () => pattern.test(output) && resolve(pattern.exec(output)[0]);
      for (const stream of [child.stdout, child.stderr]) stream.on('data', look);
      child.once('close', () => reject(new Error(`It exited: ${output}`)));
      look();
    });
}

export const URL_PATTERN = /http:\/\/127\.0\.0\.1:\d+\/\w{36}\//;

export const atStep = (seq) => page.locator(`.step h2 span:text-is("Step ${seq}")`).waitFor();
export const turnPanel = () => page.getByLabel('Turn and drafts');
export const turnText = () => turnPanel().innerText();

export async function type(label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press('Enter');
}

export const chat = () => page.getByLabel('Chat', { exact: true });
export const bubble = (hasText) => page.locator('.bubble', { has: page.locator('.said', { hasText }) });
export const results = () => page.getByLabel('Results').locator('.item');

/** Searches, and waits until the search has ended. */
export async function search(query) {
  const asked = page.waitForResponse((response) => response.url().endsWith('/search'));
  await type('Search', query);
  await asked;
  await page.locator('.results [aria-busy=false]').waitFor();
}

/** Opens the first result in its chat. */
export async function lookUp(query) {
  await search(query);
  await results().first().click();
  return page.locator('.bubble[aria-current=true]');
}

export async function storyOf(query) {
  await (await lookUp(query)).getByRole('button', { name: 'Why?' }).click();
  return page.locator('.story').innerText();
}

export const toCharts = () => page.locator('.bubble[aria-current=true]').getByText('and charts').click();
