import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Api } from '../views.ts';
import { setConnection, useConnection } from './connection.ts';
import { request, Unreachable, type Answer, type Question } from './request.ts';

export const ask = <Name extends keyof Api>(name: Name, question: Question<Name>): Promise<Answer<Name>> =>
  request(name, question).catch((error: unknown) => {
    if (error instanceof Unreachable) setConnection('unreachable');
    throw error;
  });

export const problemOf = (error: unknown): string => (error as Error).message;

/**
 * The latest answer to a question, which is asked again when it or `version` changes. One request is out at a time, so
 * a fast scrub skips the steps in between and answers cannot overtake each other. While the server is out of reach,
 * the last answer stands.
 */
export function useAnswer<Name extends keyof Api>(name: Name, question: Question<Name> | undefined, version?: unknown) {
  const [result, setResult] = useState<{ answer?: Answer<Name>; problem?: string }>({});
  const { returns } = useConnection();
  const queue = useRef<{ next?: Question<Name>; busy: boolean }>({ busy: false }).current;

  async function work(): Promise<void> {
    queue.busy = true;
    for (let next; (next = queue.next);) {
      queue.next = undefined;
      await ask(name, next).then(
        (answer) => setResult({ answer }),
        (error) => error instanceof Unreachable || setResult({ problem: problemOf(error) }),
      );
    }
    queue.busy = false;
  }

  useLayoutEffect(() => {
    queue.next = question;
    if (!queue.busy) void work();
  }, [JSON.stringify(question), version, returns]);
  return result;
}
