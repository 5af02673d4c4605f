/** For `sayso init`. It loads none of Slack's libraries. */
import { describeError } from '../../adapters/describe-error.ts';
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import { addScopes, badAppToken, badToken, isRejection, missingScopes } from './findings.ts';
import { MANIFEST } from './manifest.ts';

const TIMEOUT_MS = 20_000;

const manifest = Object.entries(MANIFEST)
  .map(([key, value]) => `      "${key}": ${JSON.stringify(value)}`)
  .join(',\n');

export const steps: string[] = [
  'Open https://api.slack.com/apps, choose Create New App, then From a manifest, and pick your workspace.',
  `Paste this as the JSON manifest, with any name that you like, and create the app:\n\n    {\n${manifest}\n    }\n`,
  'Under Basic Information, App-Level Tokens, generate a token with the scope connections:write. That is the app-level token (xapp-…).',
  'Under OAuth & Permissions, install the app to your workspace. The Bot User OAuth Token (xoxb-…) is then shown there.',
];

async function call(url: string, method: string, token: string, rejected: (code: string) => string) {
  const { host } = new URL(url);
  // `fetch` would quote a header that it cannot send.
  if (!/^[\x21-\x7e]+$/.test(token)) throw new Error(rejected('not a token'));
  const response = await fetch(`${url.replace(/\/+$/, '')}/${method}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}` },
    redirect: 'error',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error: unknown) => {
    throw new Error(`${host} could not be reached: ${describeError(error)}`);
  });
  const answer = fieldsOf(await response.json().catch(() => undefined));
  if (answer.ok === true) return { answer, scopes: response.headers.get('x-oauth-scopes')?.split(/\s*,\s*/) };
  if (typeof answer.error !== 'string')
    throw new Error(`${host} answered ${response.status}, and not as Slack does. Its API is at https://slack.com/api`);
  const isFinal = isRejection(answer.error) || answer.error === 'missing_scope';
  throw new Error(isFinal ? rejected(answer.error) : `Slack answered ${answer.error}. Try again in a minute`);
}

/** The socket's address is asked for but not opened, so no message is taken in. */
export async function check(entry: {
  url: string;
  token: string;
  appToken?: string;
}): Promise<{ name: string; next: string[] }> {
  const { answer, scopes } = await call(entry.url, 'auth.test', entry.token.trim(), badToken);
  if (!answer.bot_id) throw new Error(badToken("it is a person's"));
  const missing = missingScopes(scopes);
  if (missing.length > 0) throw new Error(addScopes(missing));
  await call(entry.url, 'apps.connections.open', entry.appToken?.trim() ?? '', badAppToken);
  const name = String(answer.user);
  return { name, next: [`In Slack, send ${name} a DM, or type /invite @${name} in a channel and mention it there.`] };
}
