import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { ConfigError, messageOf, Refused, StoreError } from '../../protocol/errors.ts';
import { METHODS, withAddress, type Control, type Reply } from './address.ts';

async function call(folder: string, method: string, args: unknown[]): Promise<unknown> {
  const reply = await withAddress(folder, async (socketPath) => {
    const sent = request({ socketPath, method: 'POST', path: `/${method}`, agent: false }).end(JSON.stringify(args));
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    return (await json(response)) as Reply;
  }).catch((error: unknown) => {
    throw new StoreError('unavailable', `The host went away before it answered: ${messageOf(error)}`);
  });
  if (!('error' in reply)) return reply.result;
  if (reply.mistake) throw new ConfigError(reply.error);
  throw reply.refused ? new Refused(reply.error) : new StoreError('unavailable', reply.error);
}

/** The operator's calls, through the control socket of the host that holds this store. Undefined if none answers. */
export async function reachHost(folder: string): Promise<Control | undefined> {
  const answers = await withAddress(folder, (address) => {
    const socket = connect(address);
    return once(socket, 'connect').finally(() => socket.destroy());
  }).catch(() => false);
  if (!answers) return undefined;
  const calls = METHODS.map((method) => [method, (...args: unknown[]) => call(folder, method, args)]);
  return Object.fromEntries(calls) as Control;
}
