import { Charts } from '../../machines/charts.ts';

export const SETTINGS = {
  proseRouting: 'locus',
  sameRoundThinkTextPolicy: 'public',
  fallback: 'last-message',
  home: null,
  retry: { attempts: 0, baseDelayMs: 1000, refusals: 0 },
  toolResultGuard: false,
  toolWrapperProseGuard: false,
  autoRewind: false,
};

export const usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
export const NOTHING_NEW = { through: 0, overBudget: false };
export const WAKE = { behavior: 'wake', rule: 0 };

export const place = (channelId) => ({
  kind: 'channel',
  serverId: 'chat',
  channelId,
  threadId: null,
  label: channelId,
});
export const prose = (segment = 'd1') => ({ type: 'segment', segment });
export const calling = (tool, more = {}) => ({ type: 'call', call: { callId: 0, tool, ...more } });

/** A person's message that addresses the agent, unless `changes` say otherwise. */
export const message = (item, channelId, changes = {}) => ({
  item,
  messageId: `m${item}`,
  conversation: channelId && place(channelId),
  conversational: true,
  addressed: true,
  sender: 'person',
  gate: WAKE,
  ...changes,
});

/** As `message`, from someone who can be owed an answer. */
export const question = (item, channelId, changes) => message(item, channelId, { person: 'chat/noor', ...changes });

export const TICK = message(0, null, { conversational: false, addressed: false, tick: true });

/** One agent's charts, with the test in the place of the host. Each step returns its effects. */
export class Driver {
  now = 1000;
  #ids = 0;

  constructor(settings = {}) {
    this.charts = new Charts({ ...SETTINGS, ...settings });
  }

  send = (type, fields = {}) => this.charts.send({ type, ...fields }, this.now);
  admit = (...items) => this.send('admitted', { items });
  boundary = (more) => this.send('boundary', { arrivals: [], ...NOTHING_NEW, ...more });
  round = (...parts) =>
    this.send(parts.some(({ call }) => call) ? 'tool-calls' : 'round-ended', { roundId: ++this.#ids, parts, usage });
  result = (callId = 0) => this.send('tool-result', { roundId: this.charts.turn.round.id, callId, outcome: 'ok' });
  fail = (kind, more) => this.send('round-failed', { failure: { kind, detail: 'why', ...more }, compactable: true });
  confirm = (segment = 'd1') =>
    this.send('publish-confirmed', { serverId: 'chat', segment, messageId: null, chunks: 'none' });

  begin = (more) => this.send('turn-start', { turnId: `t${++this.#ids}`, unroutable: [], ...NOTHING_NEW, ...more });

  /** Begins a turn, and ends it with one round that has no calls. */
  turn = (...parts) => [...this.begin(), ...this.round(...parts)];

  /** Moves the time on, and sends `deadline` whether or not one is due. */
  pass = (ms) => ((this.now += ms), this.send('deadline'));

  /** Rebuilds the charts from their stored data. */
  restore = ({ crashed = true } = {}) => {
    this.charts = new Charts(this.charts.settings, structuredClone(this.charts.snapshot()));
    return this.send('restored', { streamId: `r${++this.#ids}.1`, crashed });
  };

  /** The turn's phase, or outside a turn the agent's state. */
  get state() {
    return this.charts.phase ?? this.charts.state;
  }

  /** Each of the turn's conversations, with its reply edge. */
  get answering() {
    return this.charts.route.candidates.map(({ conversation, messageId }) => `${conversation.channelId} ${messageId}`);
  }
}

/** A driver in the first request of a turn that a mention in `general` has started. */
export function inferring(settings = {}, showing = {}) {
  const driver = new Driver(settings);
  driver.admit(message(1, 'general'));
  driver.begin({ through: 1, ...showing });
  return driver;
}

export const effect = (effects, type) => effects.find((each) => each.type === type);
