import { concatMap, EMPTY, Subject } from 'rxjs';
import type { Mail } from './mail.ts';

/** Mail, or what writes it once its turn has come. */
type Letter = Mail | (() => Mail | undefined);

/** An agent's one stream of input. Mail is handled at once, or straight after the mail that is being handled. */
export class Mailbox {
  readonly #letters$ = new Subject<Letter>();
  #isClosed = false;

  constructor(
    private readonly handle: (mail: Mail) => void,
    private readonly fault: (error: unknown) => void,
  ) {
    // `concatMap` buffers what arrives while it is projecting, so a step is never re-entered.
    this.#letters$.pipe(concatMap((letter) => (this.#open(letter), EMPTY))).subscribe();
  }

  post(letter: Letter): void {
    this.#letters$.next(letter);
  }

  close(): void {
    this.#isClosed = true;
  }

  #open(letter: Letter): void {
    let mail = typeof letter === 'function' ? undefined : letter;
    if (this.#isClosed) return mail?.lost?.();
    try {
      mail = typeof letter === 'function' ? letter() : letter;
      if (mail) this.handle(mail);
    } catch (error) {
      mail?.lost?.();
      this.fault(error);
    }
  }
}
