import { textTokens } from '../../prompt/budget.ts';
import type { Message } from '../../protocol/messages.ts';

/** No tokeniser makes fewer tokens of new text than this share of the estimate, nor of a whole history than that. */
const LEAST_OF_NEW = 0.5;
const LEAST_OF_ALL = 0.4;
const SLACK_TOKENS = 100;

/** A server that cuts a prompt fills its window, and windows are powers of two. */
const fillsAWindow = (tokens: number) => tokens > 1600 && tokens > 0.8 * 2 ** Math.ceil(Math.log2(tokens));

/**
 * Tells from its counts when a server has dropped old messages without an error, as Ollama does. It goes by the host's
 * and the tools' text alone, since a chat template may rightly drop what the model itself wrote.
 */
export class SilentCut {
  #first: Message | undefined;
  #length = 0;
  #estimated = 0;
  /** The fewest tokens that the server can count for the messages so far, if it has kept them all. */
  #least = 0;
  #lastCount: number | undefined;
  /** Some servers report a constant. */
  #countsVary = false;

  isShownBy(counted: number, messages: readonly Message[]): boolean {
    if (messages[0] !== this.#first) [this.#first, this.#length, this.#estimated, this.#least] = [messages[0], 0, 0, 0];
    for (const { role, content } of messages.slice(this.#length)) {
      for (const part of role === 'assistant' ? [] : content) {
        const tokens = part.type === 'text' ? textTokens(part.text) : 0;
        this.#estimated += tokens;
        if (this.#least > 0) this.#least += tokens * LEAST_OF_NEW;
      }
    }
    this.#length = messages.length;
    this.#countsVary ||= counted !== (this.#lastCount ?? counted);
    this.#lastCount = counted;
    const least = Math.max(this.#countsVary ? this.#least - SLACK_TOKENS : 0, this.#estimated * LEAST_OF_ALL);
    // In mid-turn the count holds reasoning that the template drops when the turn is over.
    if (messages.at(-2)?.role !== 'tool' && messages.at(-1)?.role === 'user')
      this.#least = Math.max(this.#least, counted);
    return counted < least && fillsAWindow(counted);
  }
}
