import { diceOf } from '../generate.ts';
import type { AgentSetup, Call, Script, Setup, Step } from '../script.ts';

const PLACES = ['chat/general', 'chat/general', 'chat/general~t1', 'chat/ops'];
const TRAITS = { resident: 0.4, xml: 0.1, 'small-budget': 0.15, 'few-rounds': 0.1 };

function makeSetup({ oneOf, some, chance }): Setup {
  const names = chance(0.3) ? ['ada', 'bob', 'cat'] : ['ada', 'bob'];
  const agent = (name: string): AgentSetup => {
    const servers = name === 'ada' || chance(0.7) ? ['chat'] : [];
    const team = {
      peers: names.filter((other) => other !== name),
      approvalMs: oneOf(30_000, 600_000, 600_000),
      hasCron: servers.length > 0 && chance(0.2),
    };
    return { servers, mode: 'locus', traits: some(TRAITS), team };
  };
  return {
    agents: Object.fromEntries(names.map((name) => [name, agent(name)])),
    servers: { chat: some({ streams: 0.3, doors: 0.3, keys: 0.3, parts: 0.25 }) },
    diskTurns: oneOf(0, 0, 1, 2),
    unloadAfterMs: oneOf(4000, 4000, 60_000),
    expires: chance(0.15),
  };
}

/** The team script of one seed: approvals, messages between agents, schedules, tune-out and undo, among faults. */
export function generateTeam(seed: number): Script {
  const dice = diceOf(seed);
  const { upTo, chance, oneOf, weighted } = dice;
  const setup = makeSetup(dice);
  const several = (max: number, make) => Array.from({ length: 1 + upTo(max - 1) }, make);
  const agent = () => oneOf('ada', ...Object.keys(setup.agents));
  const place = () => oneOf(...PLACES);
  const seconds = () => oneOf(undefined, 1, 5, 5, 30, 200);
  const skip = { call: 'skip_reply' };

  const ask = (name: string): Call => ({ call: 'agent_ask', peer: oneOf(...setup.agents[name].team.peers) });
  const deploy = (): Call => ({ call: 'deploy', odd: chance(0.3) });
  const isResident = (name: string) => setup.agents[name].traits.includes('resident');
  const tuneOut = (
    length = oneOf(undefined, 5, 60, 300),
    channel = oneOf('chat/general', 'chat/general', 'chat/ops'),
  ): Call => ({
    call: 'tune_out',
    place: channel,
    seconds: length,
    cadenceSeconds: oneOf(2, 20, 900),
  });
  const plainCall = (name: string): Call =>
    weighted(
      [3, () => ask(name)],
      [3, deploy],
      [2, () => ({ call: 'schedule', seconds: seconds() })],
      [0.7, () => ({ call: 'unschedule' })],
      [isResident(name) ? 1.5 : 0, tuneOut],
      [1, () => ({ call: 'lookup' })],
      [0.5, () => ({ call: 'channel_publish' })],
    );
  const script = (name: string): Call => ({
    call: 'script',
    parts: several(3, () => (chance(0.7) ? plainCall(name) : { pause: oneOf(500, 3000) })),
    background: chance(0.3),
  });
  const replyWith = (name: string, ...parts): Step => ({
    do: 'reply',
    agent: name,
    parts,
    ending: 'stop',
    afterMs: oneOf(0, 0, 0, 500, 3000),
  });
  const next = (name: string, ...parts): Step => ({ ...replyWith(name, ...parts), first: true });
  const reply = (name = agent()): Step => {
    const calls = chance(0.15) ? [] : several(2, () => (chance(0.15) ? script(name) : plainCall(name)));
    const last = weighted([6, () => []], [3, () => [skip]], [0.3, () => [{ call: 'sleep', seconds: 5 }]]);
    const trouble = () =>
      oneOf('overloaded', 'overloaded', 'unauthorised', 'cut-off', 'stalled', 'refusal', 'too-long');
    return {
      ...replyWith(name, ...(chance(0.5) ? ['text'] : []), ...calls, ...last),
      ending: chance(0.12) ? trouble() : 'stop',
    };
  };
  const message = (kind = oneOf('mention', 'mention', 'mention', 'chatter')): Step => ({
    do: 'message',
    kind,
    place: place(),
    author: oneOf('ann', 'bo'),
    long: chance(0.15),
  });
  const verdict = (): Step => ({
    do: oneOf('approve', 'approve', 'approve', 'deny'),
    pick: oneOf(0, 0, 0, 1, 2),
    author: oneOf(undefined, undefined, 'ann', 'ann', 'bo'),
    place: place(),
  });
  const schedule = (): Step => ({ do: 'schedule', agent: 'ada', place: place(), seconds: seconds() });
  const move = (): Step => ({
    do: oneOf('undo', 'undo', 'checkout'),
    pick: oneOf(0, 0, 1, 2),
    count: oneOf(1, 1, 2, 3),
  });
  const wait = (): Step => ({ do: 'wait', ms: oneOf(300, 1000, 6000, 6000, 35_000, 130_000) });

  const outage = () => oneOf(0, 0, 1000, 10_000, 40_000);
  const write = () => ({ write: 1 + upTo(oneOf(3, 10)), landed: chance(0.5), times: oneOf(1, 1, 1, 3) });
  const fault = (): Step =>
    weighted(
      [4, () => ({ do: 'crash', ...write(), powerCut: chance(0.5), forMs: outage() })],
      [2, () => ({ do: 'fail-write', ...write() })],
      [1, () => ({ do: 'slow-write', write: 1 + upTo(5) })],
      [2, () => ({ do: 'stop', forMs: outage() })],
      [1, () => ({ do: 'disconnect', server: 'chat', forMs: outage() })],
      [
        1,
        () => ({
          do: 'answer',
          server: 'chat',
          how: oneOf('confirm', 'refuse', 'lose', 'hang-up', 'defer'),
          waitMs: 1000,
          afterMs: oneOf(0, 3000),
        }),
      ],
    );
  const perhaps = (make) => (chance(0.5) ? [make()] : []);

  const approval = () => [
    ...(chance(0.4)
      ? [next('ada', { call: 'agent_ask', peer: 'bob' }, skip), next('bob', deploy(), ...perhaps(() => skip))]
      : [next('ada', deploy())]),
    ...perhaps(fault),
    message('mention'),
    ...(chance(0.1) ? [{ do: 'disconnect', server: 'chat', forMs: 40_000 }] : []),
    { do: 'wait', ms: oneOf(6000, 6000, 12_000, 29_000, 45_000) },
    ...perhaps(fault),
    // A slow tool is still running when the next fault comes.
    ...perhaps(() => ({ do: 'answer', server: 'chat', how: 'confirm', afterMs: 3000 })),
    ...several(3, verdict),
    ...perhaps(fault),
  ];
  // Agents that ask at every wake stop only at the end of their chain.
  const quarrel = () => [
    ...Object.keys(setup.agents).map((name) => ({
      ...replyWith(name, ...several(2, () => ask(name)), skip),
      times: 12,
    })),
    ...several(2, fault),
    message('mention'),
    wait(),
  ];
  const overslept = () => [schedule(), { do: 'stop', forMs: 200_000 }, ...perhaps(fault), { do: 'wait', ms: 210_000 }];
  const hush = () => {
    const flood = { place: 'chat/general', count: 105 };
    const chatter = () => ({ ...message('chatter'), long: false, ...(chance(0.04) && flood) });
    const end = () => [next('ada', tuneOut(0, 'chat/general')), message('mention')];
    const meanwhile = () => weighted([5, chatter], [1, message], [2, wait], [2, fault], [0.7, end]);
    return [
      next('ada', tuneOut(oneOf(60, 300), 'chat/general')),
      message('mention'),
      wait(),
      ...several(7, meanwhile).flat(),
    ];
  };
  const secondThoughts = () => [
    ...several(3, () => [reply('ada'), message('mention')]).flat(),
    { do: 'wait', ms: 12_000 },
    ...several(3, () => [...perhaps(fault), move(), ...perhaps(() => message('mention'))]).flat(),
  ];

  const stress = (weight: number) => weight * oneOf(0, 1, 1, 3);
  const kinds = [
    [4, message],
    [5, reply],
    [2, wait],
    [1 + stress(1.5), fault],
    [0.5 + stress(1), approval],
    [stress(1), verdict],
    [stress(0.2), quarrel],
    [stress(0.8), schedule],
    [stress(0.3), () => ({ do: 'unschedule', pick: upTo(1) })],
    [stress(0.2), overslept],
    [isResident('ada') ? 1 + stress(1.5) : 0, hush],
    [stress(0.8), secondThoughts],
    [0.5 + stress(1), move],
    [stress(0.3), () => ({ do: 'repeat', server: 'chat' })],
    [stress(0.3), () => ({ do: 'say', agent: agent() })],
    [stress(0.6), () => ({ do: oneOf('nudge', 'abort', 'abort', 'pause', 'resume'), agent: agent() })],
  ];
  const steps = [reply('ada'), ...Array.from({ length: 6 + upTo(14) }, () => weighted(...kinds)).flat()];
  return { setup, steps: steps.map((step) => (chance(0.3) ? { ...step, rush: upTo(6) } : step)) };
}
