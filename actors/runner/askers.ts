import { sameConversation, type Conversation } from '../../protocol/conversation.ts';
import type { Ending } from '../../protocol/snapshot.ts';
import type { Runner } from './runner.ts';

interface Asker {
  item: number;
  surface: Conversation;
  texts: string[];
  /** What the turn wrote while it was held, any of which may have been the answer. */
  drafts: string[];
  resolve(answer: string): void;
  reject(error: Error): void;
}

function failureOf(ending: Ending, { drafts }: Asker): string | undefined {
  if (ending.kind === 'failed') return `The turn failed: ${ending.failure.detail}`;
  if (ending.kind === 'refused') return "The model's provider refused the request.";
  if (ending.kind === 'aborted') return 'The turn was aborted.';
  if (drafts.length === 0) return undefined;
  return `Another conversation addressed the agent in the same turn, so its text was kept as a draft: ${drafts.join(', ')}.`;
}

/** Callers on local surfaces, each waiting for the end of the turn that reads its message. */
export class Askers {
  #waiting: Asker[] = [];

  constructor(private readonly runner: Runner) {}

  get waiting(): boolean {
    return this.#waiting.length > 0;
  }

  wait(item: number, surface: Conversation): Promise<string> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, surface, texts: [], drafts: [], resolve, reject });
      if (this.runner.disposed) this.abandon();
    });
  }

  hear(surface: Conversation, text: string): void {
    for (const asker of this.#read()) if (sameConversation(asker.surface, surface)) asker.texts.push(text);
  }

  held(draftId: string): void {
    for (const asker of this.#read()) asker.drafts.push(draftId);
  }

  turnEnded(ending: Ending): void {
    const answered = this.#read();
    if (answered.length === 0) return;

    // They leave the list only after the commit, so that `abandon` still reaches them if that fails.
    for (const asker of answered) asker.item = Infinity;
    this.runner.world.store.after(() => {
      this.#waiting = this.#waiting.filter((asker) => !answered.includes(asker));
      for (const asker of answered) {
        const failure = failureOf(ending, asker);
        if (failure) asker.reject(new Error(failure));
        else asker.resolve(asker.texts.join('\n\n'));
      }
    });
  }

  abandon(): void {
    for (const asker of this.#waiting.splice(0))
      asker.reject(new Error('The host stopped before the agent had answered.'));
  }

  #read(): Asker[] {
    return this.#waiting.filter(({ item }) => item <= this.runner.inbox.record.read);
  }
}
