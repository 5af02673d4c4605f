/** What a server is asked while a model request is being put together. A turn waits for these, so they are brief. */
import { z } from 'zod';
import { isBlank, textOrContent } from '../../protocol/mcpl-content.ts';
import { readRendering } from '../../protocol/mcpl-events.ts';
import { fieldsOf, firstIssue } from '../../protocol/mcpl-fields.ts';
import type { Session } from './session.ts';

export interface HookParams {
  inferenceId: string;
  conversationId: string;
  turnIndex: number;
  userMessage: string | null;
  model: { id: string; vendor: string; contextWindow: number; capabilities: readonly string[] };
  channels?: object;
}

const injection = z.object({
  position: z.enum(['system', 'beforeUser', 'afterUser']),
  namespace: z.string().max(255).catch(''),
  content: textOrContent,
});

export type Injection = z.output<typeof injection>;
export type Rendering = NonNullable<ReturnType<typeof readRendering>>;

const PATIENCE_MS = 5000;

/** Resolves to the result, or to `undefined` if there is none in time. */
function ask(session: Session, method: string, params: object, signal?: AbortSignal): Promise<unknown> {
  const timeoutMs = Math.min(PATIENCE_MS, session.settings.requestTimeoutMs);
  session.assembling++;
  return new Promise((resolve) => {
    session.peer.call(
      method,
      params,
      (answer) => {
        session.assembling--;
        if (answer.kind === 'error' || answer.kind === 'timeout')
          session.reporter.note(`${method} failed: ${answer.detail}`);
        resolve(answer.kind === 'result' ? answer.result : undefined);
      },
      { timeoutMs, signal },
    );
  });
}

export async function runHook(session: Session, params: HookParams, signal?: AbortSignal): Promise<Injection[]> {
  const observes = session.grant.capabilities.includes('contextHooks.beforeInference.observe');
  const shown = observes ? params : { ...params, userMessage: null };
  const { contextInjections } = fieldsOf(await ask(session, 'context/beforeInference', shown, signal));
  return (Array.isArray(contextInjections) ? contextInjections : []).flatMap((sent) => {
    const { data, error } = injection.safeParse(sent);
    if (data && session.grant.capabilities.includes(`contextHooks.beforeInference.inject.${data.position}`)) {
      return isBlank(data.content) ? [] : [data];
    }
    session.reporter.note(
      `an injection was dropped: ${error ? firstIssue(error).reason : `inject.${data.position} is not granted`}`,
    );
    return [];
  });
}

export async function runRender(session: Session, params: object): Promise<Rendering | undefined> {
  const result = await ask(session, 'push/render', params);
  const rendering = readRendering(result);
  if (result !== undefined && !rendering)
    session.reporter.note('push/render failed: its content is invalid or too large');
  return rendering;
}
