import { isDue } from '../../machines/agent/wakes.ts';
import type { Charts } from '../../machines/charts.ts';
import type { TurnProgress } from '../../protocol/ask.ts';
import { sameConversation, type Conversation } from '../../protocol/conversation.ts';
import { placeOfRoute } from '../../protocol/effects.ts';
import { TurnHeld } from '../../protocol/errors.ts';
import type { Item } from '../../protocol/records.ts';
import type { Ending, WakeCause } from '../../protocol/snapshot.ts';
import type { AgentTrace } from '../../protocol/traces.ts';
import type { Exit } from './mail.ts';

interface Ports {
  exit: Exit;
  /** The model has been shown it. */
  isRead(item: number): boolean;
  /** It was taken out of the request again, because the provider would not take it. */
  isHidden(item: number): boolean;
  isOpenDraft(id: string): boolean;
  /** Nobody there waits for the failed turn to be tried again. */
  toldOfFailure(surface: Conversation): void;
}

export type Listen = (progress: TurnProgress) => void;

interface Asker {
  item: number;
  surface: Conversation;
  listen: Listen | undefined;
  /** The step that showed its message is on disk, so the traces from now on are of its turn. */
  isShown?: true;
  /** The ids of the calls and approvals that its own turn began. Others may start and end during it. */
  begun: Set<string>;
  /** The model wrote without seeing its message. */
  wasHidden?: boolean;
  texts: string[];
  /** What the turn wrote while it was held, any of which may have been the answer. */
  drafts: string[];
  resolve: (texts: string[]) => void;
  reject: (error: Error) => void;
}

function failureOf(ending: Ending, { wasHidden, texts, drafts }: Asker): Error | undefined {
  if (ending.kind === 'failed') return new Error(`The turn failed: ${ending.failure.detail}`);
  if (ending.kind === 'refused') return new Error("The model's provider refused the request.");
  if (ending.kind === 'aborted') return new Error('The turn was aborted.');
  if (wasHidden) return new Error("The model's provider would not take the message, so the model has not answered it.");
  return drafts.length > 0 ? new TurnHeld(texts.join('\n\n'), drafts) : undefined;
}

/** Channels do not count: a busy one would keep a caller waiting for ever. */
export function hasLocalWork({ turn, agent: { waiting, continuations } }: Pick<Charts, 'turn' | 'agent'>): boolean {
  const carried = continuations.filter(isDue).flatMap(({ inherited }) => inherited ?? []);
  const work = [...(turn?.candidates ?? []), ...waiting.filter(isDue), ...carried];
  return work.some(({ conversation }) => conversation?.kind === 'surface');
}

const TOOL_STATES = {
  'tool:started': 'started',
  'tool:completed': 'completed',
  'tool:failed': 'failed',
  'tool:dropped': 'dropped',
} as const;

/** While the turn is not routed to the caller alone, its tokens and calls may be another conversation's. */
function progressOf(trace: AgentTrace, surface: Conversation, isRouted: boolean): TurnProgress | undefined {
  switch (trace.type) {
    case 'surface:reply':
      return trace.surface === surface.channelId ? { type: 'text', text: trace.text } : undefined;
    case 'inference:usage':
      return { type: 'usage', usage: trace.usage };
    case 'inference:discarded':
    case 'prose:withheld':
    case 'prose:drafts-held':
      return { type: 'discard' };
    case 'inference:tokens':
      return isRouted ? { type: 'tokens', text: trace.text } : undefined;
    case 'approval:requested':
    case 'approval:ended':
      return isRouted ? { type: 'approval', approval: trace.approval } : undefined;
    case 'tool:started':
    case 'tool:completed':
    case 'tool:failed':
    case 'tool:dropped':
      return isRouted
        ? { type: 'tool', tool: trace.tool, callId: trace.callId, state: TOOL_STATES[trace.type] }
        : undefined;
    default:
      return undefined;
  }
}

function isOwn(progress: TurnProgress, begun: Set<string>): boolean {
  if (progress.type === 'tool') return begun.has(progress.callId);
  return progress.type !== 'approval' || begun.has(progress.approval.id);
}

/** Callers on local surfaces, each waiting for the end of the turn that reads its message. */
export class Askers {
  #waiting: Asker[] = [];
  /** Where the turn speaks, as its traces have told so far. */
  #routedTo: Conversation | null = null;
  /** Callers whose messages have yet to be admitted. */
  readonly #outside: (() => void)[] = [];
  /** How many local messages and continuations the turn has taken. Those beyond its askers' are owed a retry. */
  #taken = 0;

  constructor(private readonly ports: Ports) {}

  get waiting(): boolean {
    return this.#waiting.length + this.#outside.length > 0;
  }

  get listening(): boolean {
    return this.#waiting.some(({ listen }) => listen);
  }

  /** Resolves once another step is on disk, or the agent has left memory. */
  nextStep(): Promise<void> {
    return new Promise((resolve) => this.#outside.push(resolve));
  }

  stepped(): void {
    for (const resolve of this.#outside.splice(0)) resolve();
  }

  wait(item: number, surface: Conversation, listen?: Listen): Promise<string[]> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, surface, listen, begun: new Set(), texts: [], drafts: [], resolve, reject });
      if (this.ports.exit.isGone) this.abandon();
      this.#beginListening();
    });
  }

  turnStarted(causes: WakeCause[]): void {
    this.#taken = causes.filter((cause) => cause !== 'message').length;
  }

  /** `waking` are the items that woke the agent, of those that a request shows. */
  shown(waking: Item[]): void {
    for (const { facts } of waking) if (facts.conversation?.kind === 'surface') this.#taken++;
    this.#beginListening();
  }

  /** The turn has made a call, or asked for an approval, with this id. */
  began(id: string): void {
    for (const { begun } of this.#read()) begun.add(id);
  }

  traced(trace: AgentTrace): void {
    if (trace.type === 'turn:route') this.#routedTo = placeOfRoute(trace)?.conversation ?? null;
    for (const { isShown, surface, listen, begun } of this.#waiting) {
      const progress = isShown && progressOf(trace, surface, sameConversation(this.#routedTo, surface));
      if (progress && isOwn(progress, begun)) listen!(progress);
    }
  }

  hear(surface: Conversation, text: string): void {
    for (const asker of this.#read()) if (sameConversation(asker.surface, surface)) asker.texts.push(text);
  }

  drafted(draftId: string): void {
    for (const asker of this.#read()) asker.drafts.push(draftId);
  }

  turnEnded(ending: Ending): void {
    const answered = this.#read();
    if (answered.length === 0) return;

    const hasFailed = ending.kind === 'failed' || ending.kind === 'refused';
    for (const asker of answered) {
      asker.wasHidden = this.ports.isHidden(asker.item);
      // It leaves the list only after the commit, so that `abandon` still reaches it if that fails.
      asker.item = Infinity;
      asker.drafts = asker.drafts.filter((id) => this.ports.isOpenDraft(id));
      if (hasFailed && this.#taken <= answered.length) this.ports.toldOfFailure(asker.surface);
    }
    this.ports.exit.evenIfGone(() => {
      this.#waiting = this.#waiting.filter((asker) => !answered.includes(asker));
      for (const asker of answered) {
        const failure = failureOf(ending, asker);
        if (failure) asker.reject(failure);
        else asker.resolve(asker.texts);
      }
    });
  }

  /** The turn that has read this item has yet to end. */
  isAnswering(item: number): boolean {
    return this.#read().some((asker) => asker.item === item);
  }

  withdrawn(item: number): void {
    this.#waiting.find((asker) => asker.item === item)?.reject(new Error('The message was withdrawn.'));
    this.#waiting = this.#waiting.filter((asker) => asker.item !== item);
  }

  abandon(why = 'The host stopped before the agent had answered.'): void {
    for (const asker of this.#waiting.splice(0)) asker.reject(new Error(why));
    this.stepped();
  }

  #beginListening(): void {
    for (const asker of this.#read()) if (asker.listen) this.ports.exit.evenIfGone(() => (asker.isShown = true));
  }

  #read(): Asker[] {
    return this.#waiting.filter(({ item }) => this.ports.isRead(item));
  }
}
