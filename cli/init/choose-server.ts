import { defaultUrl, platformMistakes } from '../../connectors/built-in.ts';
import { PLATFORMS, serverConfig } from '../../protocol/config.ts';
import { ConfigError, messageOf, Refused } from '../../protocol/errors.ts';
import { numbered, print } from '../output.ts';
import { PLATFORM_GUIDES, type PlatformName } from './platforms.ts';
import type { Questions } from './questions.ts';
import type { Secrets } from './secrets.ts';
import type { ServerChoice } from './starter.ts';

interface Flags {
  platform?: PlatformName;
  url?: string;
  allow?: string[];
  saveSecrets?: boolean;
}

export interface ChosenServer extends ServerChoice {
  /** The steps that remain, before the first start and after it. */
  before: string[];
  after: string[];
}

const idsIn = (answer: string) => answer.split(/[\s,]+/).filter(Boolean);

/** By the rules that the config will be held to. */
function mistakeIn(platform: PlatformName, key: string, value: string | string[]): string | undefined {
  const entry = { ...serverConfig.parse({ platform }), [key]: value };
  return platformMistakes(entry).find(([, where]) => where === key)?.[0];
}

async function askForPlatform(ask: Questions): Promise<PlatformName | undefined> {
  const titles = Object.fromEntries(PLATFORMS.map((name) => [name, PLATFORM_GUIDES[name].title]));
  const answer = await ask.choose<string>('Where will the agent chat?', {
    ...titles,
    none: 'Only on this console, for now',
  });
  return PLATFORMS.find((name) => name === answer);
}

/** Resolves to the platform's own last steps, or to undefined if a token is missing or is kept though it failed. */
async function checkTokens(
  platform: PlatformName,
  url: string | undefined,
  secrets: Secrets,
  { ask, checks }: { ask?: Questions; checks: boolean },
): Promise<string[] | undefined> {
  const guide = PLATFORM_GUIDES[platform];
  for (;;) {
    const tokens: { token: string; appToken?: string } = { token: '' };
    for (const { key, name, what } of guide.secrets)
      tokens[key] = await secrets.get(name, what, { mistakeIn: (value) => mistakeIn(platform, key, value) });
    if (!checks || !url || Object.values(tokens).includes('')) return undefined;
    try {
      const { name, next } = await (await guide.load()).check({ url, ...tokens });
      print(`The token works: the agent is ${name} on ${guide.title}.`);
      return next;
    } catch (error) {
      const failure = `The check failed: ${messageOf(error)}.`;
      if (!ask) throw new Refused(`${failure} Nothing was written.`);
      print(failure);
    }
    if ((await ask.choose('What now?', { again: 'Try again', keep: 'Go on with this token' })) === 'keep') return;
    for (const { name } of guide.secrets) secrets.toKeep.delete(name);
  }
}

/** Nothing is sent to the platform unless there is someone to ask, or `--save-secrets`. */
export async function chooseServer(flags: Flags, secrets: Secrets, ask?: Questions): Promise<ChosenServer | undefined> {
  const platform = flags.platform ?? (ask && (await askForPlatform(ask)));
  if (!platform) return undefined;
  const { title, urlVariable, exampleId, lastStep, load } = PLATFORM_GUIDES[platform];
  const checks = Boolean(ask ?? flags.saveSecrets);
  let { url, allow } = flags;
  // A value that names a variable is known only when the config is read.
  const isLiteral = (value: string) => !value.includes('${');
  const badUrl = url !== undefined && (checks || isLiteral(url)) && mistakeIn(platform, 'url', url);
  const badId = mistakeIn(platform, 'allowFrom', allow?.filter(isLiteral) ?? []);
  if (badUrl || badId) throw new ConfigError(badUrl ? `--url: ${badUrl}` : `--allow: ${badId}`);
  if (urlVariable && !url && checks) {
    if (!ask) throw new ConfigError(`To check the token, --save-secrets needs --url on ${title}.`);
    const validate = (answer: string) => mistakeIn(platform, 'url', answer);
    url = await ask.text("What is the homeserver's address?", validate, secrets.given(urlVariable));
  }

  const setup = await load();
  const steps = setup.stepsAt?.(url) ?? setup.steps;
  if (ask) print(`\nOn ${title}:\n\n${numbered(steps)}\n`);
  const next = await checkTokens(platform, url ?? defaultUrl(platform), secrets, { ask, checks });
  // A workspace's own members are known already.
  if (ask && !allow && platform !== 'slack') {
    const question = `What is your own id there, such as ${exampleId}? Or press Enter, and let yourself in later`;
    allow = idsIn(await ask.text(question, (answer) => mistakeIn(platform, 'allowFrom', idsIn(answer))));
  }
  const setUrl = `Set ${urlVariable} to the homeserver's address, such as https://matrix.example.org.`;
  const before = checks ? [] : [...(urlVariable && !url ? [setUrl] : []), ...steps];
  return { platform, url, allow: allow ?? [], before, after: next ?? [lastStep] };
}
