import type { Host } from '../../index.ts';
import type { Trace } from '../../protocol/traces.ts';
import type { Room } from '../../testing/room.ts';
import { describeTrace } from '../describe-trace.ts';
import { indent } from '../output.ts';
import type { Terminal } from '../terminal.ts';

export const AGENT = 'ada';

/** The room's transcript shows posts, and the demo tells of its own start. */
const ALREADY_TOLD = /^(inference:published|mcpl:server-connected|host:ready)$/;

export const placeName = (room: Room, channelId: string, threadId?: string | null): string =>
  `${room.channels.find(({ id }) => id === channelId)?.label}${threadId ? ` › ${threadId}` : ''}`;

/** Prints what is said in the room and, set in from it, what only the host can see. */
export function narrate(host: Host, room: Room, terminal: Terminal): void {
  room.transcript$.subscribe(({ channelId, threadId, from, author, text }) => {
    terminal.print(indent(`  [${placeName(room, channelId, threadId)}] ${from === 'agent' ? AGENT : author}: ${text}`));
  });

  const aside = (text: string) => terminal.print(indent(`      · ${text}`, '        '));
  let written = '';
  host.traces$.subscribe((trace: Trace) => {
    if (trace.type === 'inference:tokens') written += trace.text;
    const heldBack = trace.type === 'prose:withheld' || trace.type === 'prose:drafts-held';
    if (heldBack && written) aside(`The model wrote "${written.trim()}"`);
    if (heldBack || trace.type === 'tool:completed' || trace.type === 'turn:ended') written = '';

    if (trace.type === 'gate:decision' && trace.decision === 'store') aside(`Stored for ${AGENT}'s next turn.`);
    const line = ALREADY_TOLD.test(trace.type) ? undefined : describeTrace(trace);
    if (line) aside(line);
  });
}
