import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filter, firstValueFrom } from 'rxjs';
import { createHost } from '../../index.ts';
import { Room, ScriptedModel } from '../../testing/index.ts';

let rooms = 0;

/** A real host on a folder, with a room of its own. The model answers "Yes." unless it is scripted. */
export async function hostOn(store, { channels, clockOfRoom, ...options } = {}) {
  const room = new Room({ channels, clock: clockOfRoom, idPrefix: `r${++rooms}-` });
  const model = new ScriptedModel();
  model.otherwise = 'Yes.';
  const mcpServers = { chat: { connect: room.connect, access: 'open' } };
  const host = createHost({ store, mcpServers, agents: { ada: { model } }, stopTimeoutMs: 200, ...options });
  const next = (type) => firstValueFrom(host.traces$.pipe(filter((trace) => trace.type === type)));
  await host.start();
  async function ask(channel, text, more) {
    await Promise.all([next('agent:idle'), room.mention(channel, text, more)]);
  }
  return { host, room, model, next, ask };
}

/** The files as a `kill -9` would leave them. Nothing may be writing. */
export const copy = (from, to) =>
  cpSync(from, to, { recursive: true, preserveTimestamps: true, filter: (path) => !path.endsWith('.sock') });

export const contentsOf = (folder) =>
  readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'base64')]);
