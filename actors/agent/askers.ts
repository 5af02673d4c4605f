import { sameConversation, type Conversation } from '../../protocol/conversation.ts';
import { TurnHeld } from '../../protocol/errors.ts';
import type { Ending } from '../../protocol/snapshot.ts';
import type { Exit } from './mail.ts';

interface Ports {
  exit: Exit;
  /** The last item that the model has been shown. */
  lastRead(): number;
  isOpenDraft(id: string): boolean;
}

interface Asker {
  item: number;
  surface: Conversation;
  texts: string[];
  /** What the turn wrote while it was held, any of which may have been the answer. */
  drafts: string[];
  resolve(answer: string): void;
  reject(error: Error): void;
}

function failureOf(ending: Ending): Error | undefined {
  if (ending.kind === 'failed') return new Error(`The turn failed: ${ending.failure.detail}`);
  if (ending.kind === 'refused') return new Error("The model's provider refused the request.");
  return ending.kind === 'aborted' ? new Error('The turn was aborted.') : undefined;
}

/** Callers on local surfaces, each waiting for the end of the turn that reads its message. */
export class Askers {
  #waiting: Asker[] = [];

  constructor(private readonly ports: Ports) {}

  get waiting(): boolean {
    return this.#waiting.length > 0;
  }

  wait(item: number, surface: Conversation): Promise<string> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, surface, texts: [], drafts: [], resolve, reject });
      if (this.ports.exit.isGone) this.abandon();
    });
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

    for (const asker of answered) {
      // It leaves the list only after the commit, so that `abandon` still reaches it if that fails.
      asker.item = Infinity;
      asker.drafts = asker.drafts.filter((id) => this.ports.isOpenDraft(id));
    }
    this.ports.exit.evenIfGone(() => {
      this.#waiting = this.#waiting.filter((asker) => !answered.includes(asker));
      for (const asker of answered) {
        const said = asker.texts.join('\n\n');
        const failure = failureOf(ending) ?? (asker.drafts.length > 0 && new TurnHeld(said, asker.drafts));
        if (failure) asker.reject(failure);
        else asker.resolve(said);
      }
    });
  }

  abandon(why = 'The host stopped before the agent had answered.'): void {
    for (const asker of this.#waiting.splice(0)) asker.reject(new Error(why));
  }

  #read(): Asker[] {
    return this.#waiting.filter(({ item }) => item <= this.ports.lastRead());
  }
}
