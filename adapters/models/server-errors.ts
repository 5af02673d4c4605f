import { textOf, textPart } from '../../protocol/messages.ts';
import type { Model, ModelRequest, ModelResult } from '../../protocol/model.ts';

/** As many as one turn makes by default, so that a passing fault costs no extra request. */
const ERRORS_BEFORE_PROBE = 4;
/** A shorter history fits any window. */
const LEAST_CHARS = 6000;

const isServerError = (result: ModelResult) =>
  !result.ok && result.failure.kind === 'transient' && result.failure.detail.startsWith('HTTP 500');

const charsOf = ({ messages }: ModelRequest) => messages.reduce((sum, { content }) => sum + textOf(content).length, 0);

/**
 * Some servers answer a prompt that is too long with a 500 that does not say so, and no wait cures that. If a tiny request
 * passes between two such answers, the server is up, and the prompt counts as rejected.
 */
export function probingServerErrors(model: Model): Model {
  /** Since a request as long as the shortest of them was last taken. */
  let errors: { count: number; leastChars: number } | undefined;

  async function infer(request: ModelRequest): Promise<ModelResult> {
    let result = await model.infer(request);
    const chars = errors || !result.ok ? charsOf(request) : 0;
    if (isServerError(result) && chars >= LEAST_CHARS) {
      errors = { count: (errors?.count ?? 0) + 1, leastChars: Math.min(errors?.leastChars ?? chars, chars) };
      if (errors.count < ERRORS_BEFORE_PROBE) return result;
      const messages = [{ role: 'user' as const, content: [textPart('Say OK.')] }];
      const probe = await model.infer({ ...request, system: '', messages, tools: [], stable: 0, onText: undefined });
      if (!probe.ok) return result;
      result = await model.infer(request);
      if (!result.ok && isServerError(result))
        return { ok: false, failure: { kind: 'rejected', detail: result.failure.detail } };
    }
    if (result.ok && errors && chars >= errors.leastChars) errors = undefined;
    return result;
  }
  return { ...model, infer };
}
