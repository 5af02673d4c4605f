import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FakeDiscord } from '../discord/fake-discord.ts';
import { FakeSlack, TOKENS } from '../slack/fake-slack.ts';
import { Project } from './project.ts';

let project, fake;

beforeEach(() => void (project = new Project()));
afterEach(() => Promise.all([project.dispose(), fake.close()]));

/** Runs init with a token that is rejected, and then with the right ones. Gives what the second run printed. */
async function init(flags, tokens, wrong) {
  const line = `init ${flags} --model ollama/qwen3 --save-secrets`;
  const rejected = await project.sayso(line, { ...tokens, ...wrong });
  expect(rejected).toMatchObject({ status: 1, stderr: expect.stringMatching(/reject.*Nothing was written/) });
  expect(readdirSync(project.folder)).toEqual([]);

  const { status, stdout, stderr } = await project.sayso(line, tokens);
  expect([status, stderr]).toEqual([0, '']);
  const config = readFileSync(join(project.folder, 'sayso.json'), 'utf8');
  for (const token of Object.values(tokens)) expect(stdout + config).not.toContain(token);
  return stdout;
}

test('flags set up Slack, and doctor then connects with no variable', async () => {
  fake = await new FakeSlack().listen();
  const tokens = { SLACK_BOT_TOKEN: TOKENS.token, SLACK_APP_TOKEN: TOKENS.appToken };
  const printed = await init(`--platform slack --url ${fake.server.url}`, tokens, { SLACK_APP_TOKEN: 'xapp-wrong' });
  expect(printed).toContain('/invite @ada');
  expect(await project.sayso('doctor')).toMatchObject({ status: 0, stderr: '' });
  expect(fake.called('users.conversations')).toHaveLength(1);
}, 60_000);

test('flags set up Discord, and doctor then connects with no variable', async () => {
  fake = await new FakeDiscord().listen();
  const noor = fake.user('Noor');
  fake.join('Allotment', noor);
  const flags = `--platform discord --url ${fake.url} --allow ${noor.id}`;
  const printed = await init(flags, { DISCORD_TOKEN: fake.token }, { DISCORD_TOKEN: 'wrong' });
  expect(printed).toContain(`oauth2/authorize?client_id=${fake.bot.id}`);
  expect(await project.sayso('doctor')).toMatchObject({ status: 0, stderr: '' });
  expect(fake.asked(/\/channels$/)).toHaveLength(1);
}, 60_000);
