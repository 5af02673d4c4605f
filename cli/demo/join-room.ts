import type { Host } from '../../index.ts';
import { Refused } from '../../protocol/errors.ts';
import type { Room } from '../../testing/room.ts';
import { describeReceipt, draftTable } from '../describe-draft.ts';
import { interrupt, type Dialogue, type Terminal } from '../terminal.ts';
import { AGENT, placeName } from './narrate.ts';

/** Puts the person at the terminal in the room, and lets them be the operator too. */
export function joinRoom(host: Host, room: Room, terminal: Terminal): Dialogue {
  let channel = room.channels[0]!;
  let thread: string | undefined;
  const channelIds = room.channels.map(({ id }) => id).join(', ');

  const say = async (text: string, addressed: boolean) => {
    if (!text) throw new Refused('There is nothing to say.');
    const { accepted, reason } = await room.say(channel.id, text, { author: 'You', thread, addressed });
    if (!accepted) throw new Refused(`The host did not take that message: ${reason}`);
  };

  return {
    prompt: () => placeName(room, channel.id, thread),
    say: (text) => say(text, true),
    commands: {
      in: {
        argument: 'CHANNEL [THREAD]',
        help: `move to one of ${channelIds}`,
        run(argument) {
          const [name, ...words] = argument.split(/\s+/);
          const found = room.channels.find(({ id, label }) => name === id || name === label);
          if (!found) throw new Refused(`Name one of the channels: ${channelIds}.`);
          if (words.length > 0 && found.target !== 'exact') throw new Refused(`${found.label} has no threads.`);
          channel = found;
          thread = words.join(' ') || undefined;
        },
      },
      aside: { argument: 'TEXT', help: `say it without addressing ${AGENT}`, run: (text) => say(text, false) },
      drafts: {
        help: 'list the open drafts',
        async run() {
          const drafts = await host.drafts();
          terminal.print(drafts.length > 0 ? draftTable(drafts) : 'No open drafts.');
        },
      },
      resend: {
        argument: 'ID',
        help: 'post a draft where you are',
        run: async (id) =>
          terminal.print(describeReceipt(id, await host.resend(id, { to: channel.id, threadId: thread }))),
      },
      dismiss: {
        argument: 'ID',
        help: 'close a draft without posting it',
        run: async (id) => terminal.print(`Draft ${id} is ${(await host.dismiss(id)).state}.`),
      },
    },
    ended: interrupt,
  };
}
