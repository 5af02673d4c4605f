import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { firstValueFrom, filter, skipWhile } from 'rxjs';
import { createHost, type Host } from '../../index.ts';
import type { ModelConfig } from '../../protocol/config.ts';
import { Refused } from '../../protocol/errors.ts';
import { Room } from '../../testing/room.ts';
import { serveVisualiser, type Visualiser } from '../../visualiser/index.ts';
import { onTerminal, Terminal } from '../terminal.ts';
import { untilStopped } from '../until-stopped.ts';
import { joinRoom } from './join-room.ts';
import { AGENT, narrate } from './narrate.ts';
import { demoModel, HINT, SCENES } from './scenes.ts';

const SYSTEM = "You are Ada, a colleague in a small team's chat. Answer in a sentence or two.";

const MODEL_FAILED = 'The model failed. Check its id, its key and --base-url.';

export async function runDemo(realModel?: ModelConfig): Promise<void> {
  const stopped = untilStopped();
  const folder = mkdtempSync(join(tmpdir(), 'sayso-demo-'));
  // On exit, so that it goes after a second Ctrl-C too.
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));

  const room = new Room();
  const host = createHost({
    store: join(folder, 'data'),
    mcpServers: { chat: { url: await room.listen(), access: 'open' } },
    agents: { [AGENT]: { model: realModel ?? demoModel(room), system: SYSTEM, forks: false } },
  });
  const terminal = new Terminal();
  terminal.print(`Sayso is hosting the agent ${AGENT} in a chat room on this machine, with a temporary store.`);
  terminal.print(
    realModel
      ? `The model is ${realModel.provider}/${realModel.id}.`
      : 'The model is scripted: no provider is called. For a real one, add --model PROVIDER/ID.',
  );
  narrate(host, room, terminal);

  let visualiser: Visualiser | undefined;
  const perform = async () => {
    await host.start();
    await room.ready();
    visualiser = await serveVisualiser(host, { room, draftCommands: ({ id }) => [`/resend ${id}`, `/dismiss ${id}`] });
    terminal.print(`While this runs, watch each decision at ${visualiser.url}`);
    const played = await playScenes(host, room, terminal);
    if (!onTerminal()) {
      if (played) return;
      throw new Refused(MODEL_FAILED);
    }
    if (!played) terminal.warn(`${MODEL_FAILED} The turn that failed is at ${visualiser.url}`);
    terminal.print(
      `\nYour turn. What you type is addressed to ${AGENT}. /in moves you, /help says more, and Ctrl-C ends.`,
    );
    if (!realModel) terminal.print(HINT);
    terminal.converse(joinRoom(host, room, terminal));
    await stopped;
  };
  try {
    await Promise.race([perform(), stopped]);
  } finally {
    terminal.close();
    await visualiser?.close();
    await host.stop();
    await room.close();
  }
}

/** Resolves to false at the first scene that the model fails. */
async function playScenes(host: Host, room: Room, terminal: Terminal): Promise<boolean> {
  const endings = host.traces$.pipe(
    skipWhile(({ type }) => type !== 'turn:started'),
    filter(({ type }) => type === 'agent:idle' || type === 'inference:exhausted'),
  );
  for (const [index, scene] of SCENES.entries()) {
    terminal.print(`\n${index + 1}. ${scene.title}`);
    const [ending] = await Promise.all([firstValueFrom(endings), scene.open(room)]);
    if (ending.type !== 'agent:idle') return false;
  }
  return true;
}
