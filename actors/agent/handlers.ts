import { isDeepStrictEqual } from 'node:util';
import { monotonic, type Clock } from '../../adapters/clock.ts';
import type { MakeInterpreter } from '../../adapters/python/interpreter.ts';
import { textTokens } from '../../prompt/budget.ts';
import { summarise } from '../../prompt/compaction.ts';
import type { AgentKind } from '../../protocol/agent-id.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { EffectOf, Outcome } from '../../protocol/effects.ts';
import { isOpen, type Job } from '../../protocol/events.ts';
import { modelInfoOf } from '../../protocol/model.ts';
import type { Address, Note } from '../../protocol/note.ts';
import type { AgentRecord, Item } from '../../protocol/records.ts';
import type { ChartSettings } from '../../protocol/snapshot.ts';
import { digest } from '../../store/digest.ts';
import type { Store } from '../../store/store.ts';
import { Drafts } from '../../store/tables/drafts.ts';
import { LoopBrake } from '../servers/loop-brake.ts';
import type { OwedCompletes } from '../servers/owed-completes.ts';
import type { ServerSet } from '../servers/server.ts';
import { TargetResolver } from '../servers/target-resolver.ts';
import { Threads } from '../servers/threads.ts';
import type { ToolPorts } from '../tools/call-site.ts';
import { Approvals } from './approvals.ts';
import { Askers } from './askers.ts';
import { Branches } from './branches.ts';
import { Briefing } from './briefing.ts';
import { Calls } from './calls.ts';
import { compact } from './compact.ts';
import { ContextSize } from './context-size.ts';
import type { Definition } from './definition.ts';
import { AgentDrafts } from './drafts.ts';
import { Files } from './files.ts';
import { History } from './history.ts';
import { Inbox } from './inbox.ts';
import { Inference } from './inference.ts';
import type { Exit, Sender } from './mail.ts';
import { noteQuestion } from './note-question.ts';
import { Outgoing } from './outgoing.ts';
import { Peers } from './peers.ts';
import { Prompting } from './prompting.ts';
import { Publisher } from './publisher.ts';
import { Scripts } from './scripts.ts';
import { Segments } from './segments.ts';
import { SendGuard } from './send-guard.ts';
import { Speech } from './speech.ts';
import { Spending } from './spending.ts';
import { threadBackground } from './thread-background.ts';

/** What an agent's handlers need of the host. */
export interface HostPorts {
  store: Store;
  clock: Clock;
  outlets: { readonly wantsTokens: boolean };
  interpreter: MakeInterpreter | undefined;
  scheduler: ToolPorts['scheduler'];
  /** Whether a fork of another agent than `family` lives there. */
  isAForksHome: (conversation: Conversation, family: string) => boolean;
  render: (agent: string, item: Item) => Promise<void>;
  owedTo: (serverId: string) => OwedCompletes | undefined;
  lateReceipt: (agent: string, job: Job, outcome: Outcome) => void;
  /** Wakes an agent with a note, exactly once, in the commit that is being staged. */
  post: (to: Address, note: Note) => void;
  /** False when a command has opened a stopped store: agents then keep their wakes, and no model is called. */
  attended: boolean;
  hasAgent: (name: string) => boolean;
  postRequest: (approval: string) => void;
  /** Tells the agent if a server that it waits for is back already. */
  checkServer: (agent: string, serverId: string) => void;
}

interface Owner {
  id: string;
  kind: AgentKind;
  definition: Definition;
  settings: ChartSettings;
  record: AgentRecord;
  turnIndex: () => number;
  mayStart: () => boolean;
  queued: () => Job[];
  sender: Sender;
  exit: Exit;
}

export type Handlers = ReturnType<typeof createHandlers>;

/**
 * Makes one agent's handlers, and gives each the ports that it uses. A port that depends on the settings is a getter,
 * since `redefine` replaces those.
 */
export function createHandlers(
  { id, kind, definition, settings, record, turnIndex, mayStart, queued, sender, exit }: Owner,
  host: HostPorts,
) {
  const { store } = host;
  let config = definition.settings;
  const { home } = settings;
  const clock = monotonic(host.clock);
  const servers: ServerSet = {
    get servers() {
      return definition.servers;
    },
    server: (serverId) => definition.server(serverId),
  };
  // A fork's own name would tell each server where it lives.
  const conversationId = home ? `${definition.name}-${digest(id).slice(0, 16)}` : id;
  const traits = () => ({
    forks: config.forks,
    proseRouting: settings.proseRouting,
    modelInfo: modelInfoOf(definition.model, config.contextBudgetTokens),
  });
  const agent = { id, kind, home, conversationId, turnIndex, ...traits() };
  const toolbox = () => definition.toolbox(kind);
  const nextId = () => store.nextId();
  const now = () => host.clock.now();
  const table = new Drafts(store);
  const draftOf = (draftId: string) => table.get(draftId);
  const targets = new TargetResolver(servers, home, (place) => host.isAForksHome(place, definition.name));
  const threads = new Threads(store, definition.name);
  const guard = new SendGuard(new LoopBrake(store, definition.name));
  // A fallback may have left the config while a turn was on it.
  const modelAt = (index = 0) => definition.models[index] ?? definition.model;
  // Derived from the agent and its turn, so that a test or a simulation goes the same way each time.
  const jitter = () => parseInt(digest(`${id} ${turnIndex()}`).slice(0, 2), 16) / 256;
  const spending = new Spending(store, host.clock, definition.name, {
    get tokensPerDay() {
      return config.limits.tokensPerDay;
    },
    get turnsPerPersonPerHour() {
      return config.limits.turnsPerPersonPerHour;
    },
  });
  const relabel = (place: Conversation) => targets.relabel(place);

  const inbox = new Inbox(id, store, record.inbox);
  const history = new History(
    id,
    store,
    record.history,
    (item) => inbox.get(item),
    () => config.contextBudgetTokens,
  );
  const size = new ContextSize(
    history,
    definition.windows,
    () => toolbox().tokens + textTokens(definition.system(kind)),
  );
  const segments = new Segments(id, store);
  const files = new Files(id, store, servers);
  const hasHome = record.home !== null;
  const briefing = new Briefing(record.briefing, draftOf, {
    hasHome,
    get proseRouting() {
      return settings.proseRouting;
    },
    targets,
    get toolbox() {
      return toolbox();
    },
  });
  const askers = new Askers({
    exit,
    isRead: (item) => item <= inbox.record.read && !inbox.record.waking.includes(item),
    isHidden: (item) => history.hides(item),
    isOpenDraft: (draftId) => isOpen(draftOf(draftId)),
    toldOfFailure: (conversation) => sender.send({ event: { type: 'caller-told', conversation } }),
  });
  const peers = new Peers({ agent, store, exit, post: host.post, exists: host.hasAgent, now }, record.peers);
  const speech = new Speech({
    hasHome,
    peers,
    guard,
    sender,
    exit,
    segments,
    briefing,
    history,
    askers,
    queued,
    draftOf,
    relabel,
    nextId,
    posted: (place, messageId, text) => threads.posted(place, messageId, text, now()),
  });
  const outgoing = new Outgoing({ agent, exit, servers, segments, clock, owedTo: host.owedTo }, record.usage);

  const publisher = new Publisher({
    agent,
    sender,
    exit,
    servers,
    targets,
    segments,
    guard,
    files,
    newKey: (segment) => digest(`${store.name} ${id} ${segment} ${now()}`).slice(0, 20),
    get apologies() {
      return config.apologies;
    },
    drafts: table,
    lateReceipt: (job, outcome) => host.lateReceipt(id, job, outcome),
  });
  const drafts = new AgentDrafts({
    agent: id,
    table,
    segments,
    sender,
    exit,
    relabel,
    nextId,
    tell: (notice) => briefing.add(notice),
    publish: (text, job) => speech.publish(text, job),
    now,
  });
  const newScripts = () =>
    config.codeExecution
      ? new Scripts(
          {
            sender,
            exit,
            store,
            clock,
            interpreter: host.interpreter,
            outlivesTurns: kind !== 'ephemeral',
            scriptTools: () => toolbox().scriptTools,
            routingTools: () => toolbox().routingTools(settings),
            callTool: (...call) => calls.fromScript(...call),
          },
          config.codeExecution,
        )
      : undefined;
  let scripts = newScripts();
  const tools: ToolPorts = {
    agent,
    servers,
    targets,
    drafts,
    scheduler: host.scheduler,
    get scripts() {
      return scripts;
    },
    clock,
    files,
    peers,
    publish: (text, job) => speech.publish(text, { ...job, source: 'tool' }),
    committed: () => store.committed(),
  };
  const { attended, post, postRequest } = host;
  const approvals = new Approvals(
    {
      store,
      sender,
      exit,
      tools,
      peers,
      askers,
      history,
      attended,
      toolbox,
      budget: () => size.budget,
      post,
      postRequest,
      tell: (notice) => briefing.add(notice),
      now,
    },
    record.charts.calls,
  );
  const calls: Calls = new Calls(
    { sender, exit, history, size, toolbox, tools, guard, approvals, askers, nextId },
    record.round,
  );

  const prompting = new Prompting({
    sender,
    inbox,
    history,
    briefing,
    size,
    spending,
    background: () =>
      home?.kind === 'channel' && home.threadId !== null
        ? threadBackground(home, threads, servers.server(home.serverId), clock)
        : undefined,
    noRoute: (conversation) => targets.noRoute(conversation),
    render: (item) => host.render(id, item),
    peers,
    askers,
    guard,
    now,
    timeNotice: (at) => definition.timeNotice(at),
    mayStart,
    toolExists: (name) => toolbox().allows(name),
    newTurnId: () => `${store.name}-${nextId()}`,
    canOpenChannels: () => toolbox().allows('channel_open'),
    hasRoutes: kind !== 'ephemeral',
  });
  const inference = new Inference({
    wantsTokens: () => host.outlets.wantsTokens || askers.listening,
    agent,
    modelAt,
    jitter,
    get system() {
      return definition.system(kind);
    },
    toolbox,
    servers,
    history,
    size,
    sender,
    exit,
    get sampling() {
      return { maxOutputTokens: config.maxOutputTokens, temperature: config.temperature };
    },
    rounds: {
      get settings() {
        return settings;
      },
      history,
      nextId,
      resolve: (target) => targets.target(target),
      mightSilence: (code) => scripts!.mightSilence(code),
    },
    loading: () => scripts?.loading,
    announce: (streamId) => outgoing.announce(streamId),
  });

  return {
    inbox,
    history,
    segments,
    briefing,
    targets,
    askers,
    speech,
    outgoing,
    publisher,
    drafts,
    spending,
    get scripts() {
      return scripts;
    },
    calls,
    approvals,
    peers,
    prompting,
    inference,
    /** Only between turns. Returns whether that has ended the agent's scripts. */
    redefine(next: Definition, nextSettings: ChartSettings): boolean {
      const endsScripts = !isDeepStrictEqual(config.codeExecution, next.settings.codeExecution);
      [definition, config, settings] = [next, next.settings, nextSettings];
      Object.assign(agent, traits());
      size.useWindows(next.windows);
      if (endsScripts) {
        void scripts?.close();
        scripts = newScripts();
      }
      return endsScripts;
    },
    branches: new Branches({ agent: id, store, history, briefing, now }),
    noteQuestion: (effect: EffectOf<'question'>) => {
      noteQuestion({ agent: id, store, exit }, effect);
      // The wait begins only as the turn ends, and the server may have returned before that.
      if (effect.state === 'awaitingServer') exit.afterCommit(() => host.checkServer(id, effect.conversation.serverId));
    },
    compact: ({ model: index, keeps }: EffectOf<'compact'>, signal: AbortSignal) =>
      compact(
        {
          model: modelAt(index),
          compactor: config.compact ?? summarise,
          history,
          size,
          sender,
          clock,
          jitter: jitter(),
        },
        keeps,
        signal,
      ),
  };
}
