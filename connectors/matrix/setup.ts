/** What `sayso init` needs to know of Matrix. */
import { systemClock } from '../../adapters/clock.ts';
import { Homeserver } from './homeserver.ts';

/** With the homeserver's address in the command, where that is known. */
export const stepsAt = (url?: string): string[] => [
  'Register an account for the agent on your homeserver, as you would for a person.',
  `Log in as that account. The token is the "access_token" of the answer:

    curl ${url ? `'${url.replace(/\/+$/, '').replaceAll("'", '%27')}` : `"$MATRIX_URL"'`}/_matrix/client/v3/login' \\
      -d '{"type":"m.login.password","identifier":{"type":"m.id.user","user":"NAME"},"password":"PASSWORD"}'
`,
];

export const steps: string[] = stepsAt();

/** Asks the homeserver whose token this is. `next` has the steps that remain. */
export async function check(entry: {
  url: string;
  token: string;
  appToken?: string;
}): Promise<{ name: string; next: string[] }> {
  const name = await new Homeserver(entry, systemClock, new AbortController().signal).whoami();
  return { name, next: [`Invite ${name} to a room that is not encrypted, and mention it there.`] };
}
