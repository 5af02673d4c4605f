import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { ConfigError, messageOf, Refused, StoreError } from '../../protocol/errors.ts';
import { answers, withAddress } from '../../store/socket-address.ts';
import { METHODS, SOCKET, type Control, type Reply } from './address.ts';

const wentAway = (error: unknown): never => {
  throw new StoreError('unavailable', `The host went away before it answered: ${messageOf(error)}`);
};

const post = (folder: string, method: string, args: unknown[]) =>
  withAddress(folder, SOCKET, async (socketPath) => {
    const sent = request({ socketPath, method: 'POST', path: `/${method}`, agent: false }).end(JSON.stringify(args));
    return ((await once(sent, 'response')) as [IncomingMessage])[0];
  });

async function* rows(folder: string): AsyncGenerator<string> {
  const response = await post(folder, 'rows', []).catch(wentAway);
  if (response.statusCode !== 200) throw new StoreError('unavailable', await text(response).catch(wentAway));
  try {
    yield* response.setEncoding('utf8');
  } catch (error) {
    wentAway(error);
  }
}

async function call(folder: string, method: string, args: unknown[]): Promise<unknown> {
  const reply = (await post(folder, method, args).then(json).catch(wentAway)) as Reply;
  if (!('error' in reply)) return reply.result;
  if (reply.mistake) throw new ConfigError(reply.error);
  throw reply.refused ? new Refused(reply.error) : new StoreError('unavailable', reply.error);
}

/** The operator's calls, through the control socket of the host that holds this store. Undefined if none answers. */
export async function reachHost(folder: string): Promise<Control | undefined> {
  if (!(await answers(folder, SOCKET))) return undefined;
  const calls = METHODS.map((method) => [method, (...args: unknown[]) => call(folder, method, args)]);
  return { ...Object.fromEntries(calls), rows: () => rows(folder) } as Control;
}
