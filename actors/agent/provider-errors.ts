import type { ModelFailure } from '../../protocol/messages.ts';
import type { Model } from '../../protocol/model.ts';

type Kind = ModelFailure['kind'] | 'busy';

/** How the requests of one configured agent have failed since the host started, by the place of the model in its list. */
export class ProviderErrors {
  readonly counts: Record<Kind, number>[] = [];
  /** The last error that was not the fault of one prompt or of a rate limit, until a request succeeds. */
  readonly standing: (ModelFailure | undefined)[] = [];

  watch(model: Model, at: number): Model {
    const counts = (this.counts[at] = { transient: 0, 'too-long': 0, rejected: 0, fatal: 0, busy: 0 });
    const infer: Model['infer'] = async (request) => {
      const result = await model.infer(request);
      if (result.ok) this.#succeeded(at);
      if (result.ok || request.signal.aborted) return result;
      const kind = result.failure.busy ? 'busy' : result.failure.kind;
      counts[kind]++;
      if (kind === 'transient' || kind === 'fatal') this.standing[at] = result.failure;
      return result;
    };
    return { ...model, infer };
  }

  /** Also clears the transient errors of later fallbacks, which are no longer asked and so would keep them for ever. */
  #succeeded(at: number): void {
    for (const [other, failure] of this.standing.entries())
      if (other === at || (other > at && failure?.kind === 'transient')) this.standing[other] = undefined;
  }
}
