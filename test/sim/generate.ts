import type { AgentSetup, Call, Part, Script, Setup, Step } from './script.ts';
import { CHANNELS, split } from './script.ts';

const PLACES = [
  ...['chat/general', 'chat/general', 'chat/general', 'chat/general~t1', 'chat/ops', 'chat/ops'],
  ...['chat/ops~t2', 'chat/feed', 'chat/old', 'work/general', 'work/general~t1', 'work/dev'],
];
const TRAITS = {
  resident: 0.6,
  xml: 0.15,
  eager: 0.15,
  debounce: 0.2,
  'private-think': 0.4,
  'no-fallback': 0.15,
  'few-tools': 0.1,
  'small-budget': 0.25,
  'repeat-refused': 0.2,
  'result-guard': 0.3,
  'no-wrapper-guard': 0.4,
  'no-rewind': 0.4,
  'few-rounds': 0.1,
};
const SLOW_METHODS = ['channels/open', 'channels/open', 'context/beforeInference', 'push/render', 'initialize'];
const SERVER_TRAITS = {
  streams: 0.8,
  doors: 0.5,
  typing: 0.3,
  hook: 0.25,
  legacy: 0.2,
  open: 0.25,
  parts: 0.5,
  keys: 0.35,
  'brief-keys': 0.2,
};

/** Choices that follow from a seed. The generator is a counter passed through an integer hash. */
export function diceOf(seed: number) {
  const hash = (value: number) => {
    for (const factor of [0x85ebca6b, 0xc2b2ae35]) value = Math.imul(value ^ (value >>> 15), factor);
    return (value ^ (value >>> 16)) >>> 0;
  };
  let counter = hash(seed);
  const next = () => hash((counter += 0x9e3779b9) | 0) / 2 ** 32;
  const upTo = (max: number) => Math.floor(next() * (max + 1));
  return {
    upTo,
    chance: (odds: number) => next() < odds,
    oneOf: (...options) => options[upTo(options.length - 1)],
    some: (odds) => Object.keys(odds).filter((name) => next() < odds[name]),
    /** Calls one of `[weight, make]`. */
    weighted(...options) {
      let left = next() * options.reduce((sum, [weight]) => sum + weight, 0);
      return options.find(([weight]) => (left -= weight) < 0)[1]();
    },
  };
}

function makeSetup({ oneOf, some, chance }): Setup {
  const servers = chance(0.6) ? ['chat', 'work'] : ['chat'];
  const shipped = (listens: string[]): AgentSetup => ({ servers: listens, mode: 'locus', traits: [], shipped: true });
  const tuned = (listens: string[]): AgentSetup => ({
    servers: listens,
    mode: oneOf('locus', 'locus', 'locus', 'hybrid', 'hybrid', 'hybrid', 'explicit', 'explicit', 'disabled'),
    traits: some(TRAITS),
  });
  const agent = (listens: string[]) => (chance(0.15) ? shipped : tuned)(listens);
  return {
    agents: { ada: agent(servers), ...(chance(0.35) && { bob: agent([oneOf(...servers)]) }) },
    servers: Object.fromEntries(servers.map((id) => [id, some(SERVER_TRAITS)])),
    diskTurns: oneOf(0, 0, 1, 2),
    unloadAfterMs: oneOf(4000, 60_000),
    expires: chance(0.2),
  };
}

/** The script of one seed. */
export function generate(seed: number): Script {
  const dice = diceOf(seed);
  const { upTo, chance, oneOf, weighted } = dice;
  const setup = makeSetup(dice);
  const onServers = (places: string[]) => places.filter((place) => split(place).serverId in setup.servers);
  const several = (max: number, make) => Array.from({ length: 1 + upTo(max - 1) }, make);
  const agent = () => oneOf(...Object.keys(setup.agents));
  const server = () => oneOf('chat', ...Object.keys(setup.servers));
  // A run dwells on one place, so that its steps meet.
  const busiest = oneOf(...onServers(PLACES.slice(0, 6)));
  const place = () => (chance(0.55) ? busiest : oneOf(...onServers(PLACES)));
  const target = () => (chance(0.7) ? place() : oneOf('general', '#ops', 'dev', 'nowhere'));
  const resend = () => ({ pick: oneOf(0, 0, 1, 2), ...(chance(0.7) && { to: target() }), confirm: chance(0.3) });
  // Some runs have one speaker, whose threads and turns nobody else joins.
  const authors = oneOf(['ann'], ['ann', 'ann', 'ann', 'bo'], ['ann', 'ann', 'bo', 'cy']);
  const author = () => oneOf(...authors);
  const outage = () => oneOf(0, 0, 1000, 10_000, 40_000);

  const plainCall = (): Call =>
    weighted(
      [2, () => ({ call: 'skip_reply', ...(chance(0.4) && { seconds: oneOf(3, 60) }) })],
      [2, () => ({ call: 'think' })],
      [2, () => ({ call: 'lookup' })],
      [3, () => ({ call: 'deploy' })],
      [3, () => ({ call: 'channel_publish', ...(chance(0.7) && { place: place() }), long: chance(0.25) })],
      [2, () => ({ call: 'send_message', place: place() })],
      [2, () => ({ call: 'channel_open', place: place() })],
      [0.3, () => ({ call: 'channel_close', place: place() })],
      [2.5, () => ({ call: 'resend', ...resend(), batch: chance(0.3) })],
      [0.4, () => ({ call: 'dismiss', pick: upTo(1) })],
    );
  const script = (): Call => {
    const background = chance(0.3);
    const pause = () => ({ pause: oneOf(500, 3000, 30_000) });
    const line = () => weighted([5, plainCall], [3, pause], [0.5, () => 'raise'], [background ? 3 : 0, () => 'wake']);
    return { call: 'script', parts: several(3, line), background, hidden: chance(0.1) };
  };
  const envelope = () => ({
    envelope: chance(0.15) ? 'skip_reply' : target(),
    body: oneOf('text', 'text', 'text', 'long', 'none', 'unsent', 'unsent', 'text+unsent'),
    again: chance(0.08),
  });
  const reply = (name: string): Step => {
    const writesEnvelopes = ['hybrid', 'explicit'].includes(setup.agents[name].mode);
    const part = (): Part =>
      weighted(
        [2, () => 'text'],
        [0.2, () => 'fenced'],
        [writesEnvelopes ? 5 : 0, envelope],
        [6, plainCall],
        [setup.agents[name].shipped ? 0 : 1.5, script],
        [0.4, () => ({ call: 'sleep', seconds: oneOf(5, 120) })],
      );
    const trouble = () =>
      oneOf(
        ...['wrapper', 'truncated', 'refusal', 'refusal', 'refusal', 'cut-off', 'stalled'],
        ...['overloaded', 'overloaded', 'rate-limited', 'busy', 'too-long', 'rejected', 'unauthorised'],
      );
    return {
      do: 'reply',
      agent: name,
      parts: chance(0.06) ? [] : [...(chance(0.7) ? [chance(0.2) ? 'long' : 'text'] : []), ...several(3, part)],
      ending: chance(0.2) ? trouble() : 'stop',
      afterMs: oneOf(0, 0, 0, 500, 3000),
    };
  };
  const message = (): Step => {
    const rare = () =>
      oneOf('reaction', 'echo', 'edit', 'edit', 'retraction', 'stranger', 'reminder', 'digest', 'tick');
    const kind = weighted([5, () => 'mention'], [2, () => 'chatter'], [3, rare]);
    const count = kind === 'chatter' && chance(0.1) ? 20 : 1;
    const long = count === 1 && chance(0.25);
    const thread = chance(0.15) && { under: oneOf(0, 0, 1, 3) };
    return { do: 'message', kind, place: place(), author: author(), ...thread, count, long, revisable: chance(0.6) };
  };
  const dm = (from = oneOf('ann', 'bo', 'bo', 'cy'), on = server()): Step => ({
    do: 'message',
    kind: 'dm',
    place: `${on}/dm-${from}`,
    author: from,
    count: chance(0.05) ? 12 : 1,
    revisable: chance(0.5),
  });
  const access = (person = `${server()}/${oneOf('bo', 'bo', 'cy', 'kim', 'ann')}`): Step => ({
    do: oneOf('allow', 'allow', 'disallow'),
    person,
  });
  const answer = (): Step => ({
    do: 'answer',
    server: server(),
    how: oneOf(
      ...['confirm', 'confirm', 'confirm', 'refuse', 'refuse', 'refuse', 'lose', 'lose', 'hang-up', 'error'],
      ...['wrong-echo', 'no-echo', 'partial', 'garbage', 'deny-yet-post', 'defer', 'defer', 'defer'],
    ),
    waitMs: oneOf(0, 1000, 1000, 20_000, 20_000, 400_000, 700_000),
    afterMs: oneOf(0, 0, 1000, 3000, 8000),
  });
  const declare = (): Step => ({
    do: 'declare',
    channel: chance(0.5) ? place().split('~')[0] : oneOf(...onServers(Object.keys(CHANNELS))),
    as: oneOf('exact', 'root', 'inbound', 'undeclared', 'removed'),
  });
  const write = () => ({ write: 1 + upTo(oneOf(3, 10)), landed: chance(0.5), times: oneOf(1, 1, 1, 3) });

  // Each run leaves some kinds of step out and stresses others, which reaches corners that an even mix does not.
  const stress = (weight: number) => weight * oneOf(0, 1, 1, 3);
  const disconnect = () => ({ do: 'disconnect', server: server(), forMs: outage() });
  const dawdle = () => ({
    do: 'dawdle',
    server: server(),
    method: oneOf(...SLOW_METHODS),
    ms: oneOf(1000, 3000, 8000),
  });
  const slowWrite = () => ({ do: 'slow-write', write: 1 + upTo(5) });
  const stop = () => ({ do: 'stop', forMs: outage() });
  const crash = () => ({ do: 'crash', ...write(), powerCut: chance(0.5), forMs: outage() });
  const failWrite = () => ({ do: 'fail-write', ...write() });
  // A turn that has spoken and is still going on is where most can be lost, and chance alone seldom strikes there twice.
  const troubledTurn = () => [
    { ...reply('ada'), parts: ['text', { call: 'think' }], ending: 'stop', afterMs: 0 },
    { ...reply('ada'), afterMs: 3000 },
    { do: 'message', kind: 'mention', place: place(), author: author() },
    ...several(3, () => oneOf(disconnect, disconnect, stop, crash, failWrite, slowWrite, declare, answer, message)()),
  ];
  const fault = () => oneOf(crash, crash, failWrite, slowWrite, stop)();
  const pairing = () => {
    const [from, on] = [oneOf('bo', 'cy'), server()];
    const step = () => weighted([3, () => dm(from, on)], [3, () => access(`${on}/${from}`)], [2, fault], [1, message]);
    return [dm(from, on), ...several(5, step)];
  };
  const thread = () => {
    const channel = chance(0.8) ? `${server()}/general` : place().split('~')[0];
    const say = (kind: string) => ({ do: 'message', kind, place: channel, author: author(), revisable: chance(0.4) });
    const under = oneOf(0, 0, 1, 2);
    const followUp = () => ({ ...say(oneOf('chatter', 'chatter', 'mention')), under });
    return [say('mention'), ...several(4, () => weighted([5, followUp], [1, fault], [1, answer], [1, message]))];
  };
  const modelOutage = () => {
    const forMs = oneOf(10_000, 150_000, 150_000, 900_000, 2_700_000);
    const error = oneOf('overloaded', 'overloaded', 'busy', 'rate-limited', 'unauthorised', 'rejected');
    const meanwhile = () => weighted([4, message], [1, dm], [1, fault], [1, disconnect]);
    return [{ do: 'outage', agent: agent(), error, forMs }, ...several(4, meanwhile), { do: 'wait', ms: forMs }];
  };
  // The same trouble several times over is what uses up a follow-up, the rewinds or the continuations.
  const streak = () => {
    const again = oneOf(
      { ...reply('ada'), parts: [], ending: 'stop' },
      { ...reply('ada'), ending: 'refusal' },
      { ...reply('ada'), parts: ['text'], ending: 'truncated' },
      { ...answer(), how: 'refuse' },
    );
    return [again, ...several(4, () => again), { do: 'message', kind: 'mention', place: place(), author: author() }];
  };
  // A server leaves, and may be back, before the turn that tried to post there is over.
  const longTurn = () => [
    { ...reply('ada'), parts: oneOf(['text', { call: 'think' }], [{ call: 'channel_publish' }]), afterMs: 500 },
    { ...reply('ada'), ...(chance(0.5) && { parts: [] }), afterMs: oneOf(20_000, 60_000) },
    { do: 'message', kind: 'mention', place: place(), author: author() },
    { ...disconnect(), forMs: 40_000 },
    { do: 'wait', ms: oneOf(35_000, 130_000) },
  ];
  // Each part of a long post meets its own answer, while another channel has something to say, and then a fault comes.
  const longPost = () => {
    const likely = () => ({
      ...answer(),
      server: 'chat',
      how: oneOf('confirm', 'confirm', 'confirm', 'defer', 'lose', 'refuse'),
    });
    const mention = (where: string) => ({ do: 'message', kind: 'mention', place: where, author: author() });
    const parts = oneOf(['long'], ['long'], [{ call: 'channel_publish', long: true }]);
    const elsewhere = [
      { envelope: 'chat/ops', body: 'text' },
      { call: 'channel_publish', place: 'chat/ops' },
    ];
    const wait = () => ({ do: 'wait', ms: oneOf(1000, 5000, 6000, 25_000) });
    return [
      ...several(4, () => (chance(0.7) ? likely() : answer())),
      { ...reply('ada'), parts: [...parts, ...(chance(0.4) ? [oneOf(...elsewhere)] : [])], ending: 'stop' },
      ...(chance(0.4) ? [fault()] : []),
      mention(oneOf('chat/general', 'chat/general~t1')),
      ...several(3, () =>
        oneOf(
          fault,
          wait,
          wait,
          disconnect,
          () => mention('chat/ops'),
          () => ({ do: 'resend', ...resend() }),
        )(),
      ),
    ];
  };
  const kinds = [
    [stress(1.5), longPost],
    [stress(0.2), longTurn],
    [stress(0.3), modelOutage],
    [stress(0.4), streak],
    [stress(0.8), dm],
    [stress(0.5), access],
    [stress(0.5), pairing],
    [stress(0.6), thread],
    [7, message],
    [8, () => reply(agent())],
    [3, () => ({ do: 'wait', ms: oneOf(300, 1000, 2500, 6000, 35_000, 130_000) })],
    [1 + stress(2), answer],
    [stress(0.6), troubledTurn],
    [stress(0.3), () => ({ do: 'repeat', server: server() })],
    [stress(0.5), () => ({ do: oneOf('say', 'say', 'run'), agent: agent() })],
    [stress(0.2), () => ({ do: 'jam-door', server: server() })],
    [stress(0.8), dawdle],
    [stress(0.6), slowWrite],
    [stress(0.7), disconnect],
    [stress(0.4), declare],
    [stress(1), () => ({ do: oneOf('nudge', 'abort', 'abort', 'pause', 'resume', 'unstick'), agent: agent() })],
    [stress(1), () => (chance(0.8) ? { do: 'resend', ...resend() } : { do: 'dismiss', pick: upTo(1) })],
    [stress(0.6), stop],
    [stress(1.2), crash],
    [stress(0.7), failWrite],
  ];
  const opening = chance(0.3) ? troubledTurn() : [reply('ada')];
  const steps = [...opening, ...Array.from({ length: 8 + upTo(22) }, () => weighted(...kinds)).flat()];
  return { setup, steps: steps.map((step) => (chance(0.3) ? { ...step, rush: upTo(6) } : step)) };
}
