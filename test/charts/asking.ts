import { calling, Driver, place, question } from './drive.ts';

export const MINUTE = 60_000;
export const DAY = 24 * 60 * MINUTE;
export const BOUNCE = { type: 'envelope', segment: 'd9', target: { kind: 'failed' } };
export const PRIVATE = { type: 'envelope', segment: 'd8', target: { kind: 'private' } };

export const states = (d) => d.charts.questions.map(({ state }) => state);
export const wakes = (d) => d.charts.agent.continuations.map(({ cause }) => cause);
export const reports = (effects) => effects.flatMap(({ type, state }) => (type === 'question' ? state : []));
export const apologies = (effects) => effects.flatMap(({ type, job }) => (type === 'publish' && job.line) || []);
export const miss = (d, more) => d.send('publish-failed', { serverId: 'chat', segment: 'd1', detail: 'no', ...more });
export const withdraw = (d, ...withdrawn) => d.send('admitted', { items: [], withdrawn });

/** A driver in the first request of a turn that has been shown a question from each of these channels. */
export function asked(settings = {}, channels = ['general']) {
  const d = new Driver({ proseRouting: 'hybrid', ...settings });
  d.admit(...channels.map((channelId, n) => question(n + 1, channelId)));
  d.begin({ through: channels.length });
  return d;
}

export function sendByTool(d, channelId, outcome = 'ok') {
  d.round(calling('send_message', { serverId: 'chat', names: channelId && place(channelId) }));
  d.send('tool-result', { roundId: d.charts.turn.round.id, callId: 0, outcome });
  d.boundary();
}
