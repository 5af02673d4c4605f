import { namesOf } from '../../machines/rules/targets.ts';
import { familyOf } from '../../protocol/agent-id.ts';
import type { Incident, IncidentEvent, Recording } from '../../protocol/incident.ts';
import type { Rows } from '../../store/table.ts';
import { channels } from '../../store/tables/channels.ts';
import { history } from '../../store/tables/history.ts';
import { items } from '../../store/tables/items.ts';
import { Journal } from '../../store/tables/journal.ts';
import { outcomeOf } from './outcome.ts';
import { EventReader } from './read-events.ts';
import { stretchAround } from './stretch.ts';

/** The channels that were heard or posted to, and those that the model may have named: other settings could read that. */
async function channelsOf(store: Rows, events: IncidentEvent[]): Promise<Incident['channels']> {
  const used = new Set(
    events.flatMap((event) =>
      'heard' in event ? event.heard.map(({ server, channel }) => `${server}/${channel}`) : [],
    ),
  );
  const places = events.flatMap((event) => ('to' in event ? [`${event.to}~`] : []));
  const written = events
    .flatMap((event) => ('round' in event ? event.round : 'tool' in event ? (event.made ?? []) : []))
    .flatMap((part) => (typeof part === 'string' ? (part.match(/>>>?[ \t]*\S+/g) ?? []) : JSON.stringify(part.input)))
    .join('\n')
    .toLowerCase();
  const isWritten = (name: string) => {
    const pattern = name.toLowerCase().replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    return written.includes(name.toLowerCase()) && new RegExp(`[>#@/" \t]${pattern}(["~\n]|$)`).test(written);
  };

  const found: Incident['channels'] = [];
  for await (const page of store.scan(channels.range())) {
    for (const [[server], channel] of page) {
      const { id, label, direction, target = 'none' } = channel;
      const names = namesOf(channel);
      const isNeeded =
        used.has(`${server}/${id}`) ||
        places.some((place) => place.startsWith(`${server}/${id}~`)) ||
        [id, ...names.map((name) => name.slice(name.indexOf(' ') + 1))].some(isWritten);
      if (!isNeeded) continue;
      const rawId = names.find((name) => name.startsWith('raw '))?.slice(4);
      found.push({
        server,
        id,
        label,
        target,
        direction: direction === 'bidirectional' ? undefined : direction,
        rawId: rawId !== undefined && isWritten(rawId) ? rawId : undefined,
      });
    }
  }
  return found;
}

/** The stretch of work around a message, in the form that `playIncident` plays. */
export async function recordIncident(store: Rows, messageId: string, wanted?: string): Promise<Recording> {
  const { steps, isCut } = await stretchAround(new Journal(store), messageId, wanted);
  const { agent, at: start } = steps[0]!;
  const reader = new EventReader(
    { item: (item) => store.get(items.key(agent, item)), entry: (id) => store.get(history.key(agent, id)) },
    start,
  );
  for (const step of steps) reader.read(step);
  const { events, leftOut } = reader;
  if (isCut) leftOut.add('the rest of a long stretch of work');

  const drafts = steps.flatMap(({ effects }) =>
    effects.flatMap((effect) => (effect.type === 'draft' && effect.reason ? [effect.id] : [])),
  );
  const isNamed = drafts.some((id) => JSON.stringify(events).includes(id));
  return {
    incident: {
      agent: familyOf(agent),
      start: new Date(start).toISOString(),
      lastsMs: Math.max(steps.at(-1)!.at - start, 0),
      channels: await channelsOf(store, events),
      drafts: isNamed ? drafts : undefined,
      events,
    },
    outcome: outcomeOf(steps),
    leftOut: [...leftOut],
  };
}
