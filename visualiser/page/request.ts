import type { Api } from '../views.ts';

export type Question<Name extends keyof Api> = Parameters<Api[Name]>[0];
export type Answer<Name extends keyof Api> = Awaited<ReturnType<Api[Name]>>;

/** No answer came at all, as opposed to a refusal. */
export class Unreachable extends Error {
  constructor() {
    super('The visualiser does not answer.');
  }
}

export async function request<Name extends keyof Api>(
  name: Name,
  question: Question<Name>,
  signal?: AbortSignal,
): Promise<Answer<Name>> {
  const [ok, body] = await fetch(name, { method: 'POST', body: JSON.stringify(question), signal })
    .then(async (response) => [response.ok, await response.text()] as const)
    .catch(() => Promise.reject(new Unreachable()));
  if (!ok) throw new Error(body);
  return JSON.parse(body) as Answer<Name>;
}
