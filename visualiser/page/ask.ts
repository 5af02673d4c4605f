import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Api } from '../views.ts';

type Question<Name extends keyof Api> = Parameters<Api[Name]>[0];
type Answer<Name extends keyof Api> = Awaited<ReturnType<Api[Name]>>;

export async function ask<Name extends keyof Api>(name: Name, question: Question<Name>): Promise<Answer<Name>> {
  const response = await fetch(name, { method: 'POST', body: JSON.stringify(question) }).catch(() => {
    throw new Error('The visualiser has stopped. A new one has a new URL.');
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as Answer<Name>;
}

export const problemOf = (error: unknown): string => (error as Error).message;

/**
 * The latest answer to a question, which is asked again when it or `version` changes. One request is out at a time, so
 * a fast scrub skips the steps in between and answers cannot overtake each other.
 */
export function useAnswer<Name extends keyof Api>(name: Name, question: Question<Name> | undefined, version?: unknown) {
  const [result, setResult] = useState<{ answer?: Answer<Name>; problem?: string }>({});
  const queue = useRef<{ next?: Question<Name>; busy: boolean }>({ busy: false }).current;

  async function work(): Promise<void> {
    queue.busy = true;
    for (let next; (next = queue.next);) {
      queue.next = undefined;
      setResult(
        await ask(name, next).then(
          (answer) => ({ answer }),
          (error) => ({ problem: problemOf(error) }),
        ),
      );
    }
    queue.busy = false;
  }

  useLayoutEffect(() => {
    queue.next = question;
    if (!queue.busy) void work();
  }, [JSON.stringify(question), version]);
  return result;
}
