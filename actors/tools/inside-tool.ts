/** Lets the library tell which tool call, if any, one of its own calls comes from. */
import { AsyncLocalStorage } from 'node:async_hooks';
import type { CallSite } from './call-site.ts';

const storage = new AsyncLocalStorage<{ site: CallSite | undefined } | undefined>();
let running = 0;

/** Call `end` once the tool has returned. While none is running the storage is off, since it slows every promise. */
export function asTool<Value>(site: CallSite, run: () => Value): { value: Value; end: () => void } {
  const context: { site: CallSite | undefined } = { site };
  const end = () => {
    context.site = undefined;
    if (--running === 0) storage.disable();
  };
  running++;
  try {
    return { value: storage.run(context, run), end };
  } catch (error) {
    end();
    throw error;
  }
}

/** Runs `work` with the call that it comes from. Whatever `work` sets going is no longer inside that call. */
export function fromTool<Value>(work: (site: CallSite | undefined) => Value): Value {
  const site = storage.getStore()?.site;
  return site ? storage.run(undefined, work, site) : work(undefined);
}
