import { sameConversation, type Conversation } from '../../protocol/conversation.ts';
import type { Ending } from '../../protocol/snapshot.ts';
import type { Runner } from './runner.ts';

interface Asker {
  item: number;
  surface: Conversation;
  texts: string[];
  resolve(answer: string): void;
  reject(error: Error): void;
}

function failureOf(ending: Ending): string | undefined {
  if (ending.kind === 'failed') return `The turn failed: ${ending.failure.detail}`;
  if (ending.kind === 'refused') return "The model's provider refused the request.";
  return ending.kind === 'aborted' ? 'The turn was aborted.' : undefined;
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
      this.#waiting.push({ item, surface, texts: [], resolve, reject });
      if (this.runner.disposed) this.abandon();
    });
  }

  hear(surface: Conversation, text: string): void {
    for (const asker of this.#read()) if (sameConversation(asker.surface, surface)) asker.texts.push(text);
  }

  turnEnded(ending: Ending): void {
    const answered = this.#read();
    if (answered.length === 0) return;
    const failure = failureOf(ending);
    // They leave the list only after the commit, so that `abandon` still reaches them if that fails.
    for (const asker of answered) asker.item = Infinity;
    this.runner.world.store.after(() => {
      this.#waiting = this.#waiting.filter((asker) => !answered.includes(asker));
      for (const asker of answered) {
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
