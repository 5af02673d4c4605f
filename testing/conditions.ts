/** Waits on events, not on time: each condition is tried again whenever its owner reports a change. */
export class Conditions {
  readonly #waiting = new Set<() => void>();

  /** Resolves to the first truthy value of `condition`, and rejects if it throws. */
  async until<T>(condition: () => T): Promise<Truthy<T>> {
    return new Promise((resolve, reject: (error: Error) => void) => {
      const check = () => {
        try {
          const value = condition();
          if (!value) return;
          resolve(value as Truthy<T>);
        } catch (error) {
          reject(error as Error);
        }
        this.#waiting.delete(check);
      };
      this.#waiting.add(check);
      check();
    });
  }

  changed(): void {
    for (const check of this.#waiting) check();
  }
}

export type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;
