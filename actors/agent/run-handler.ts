import { messageOf } from '../../protocol/errors.ts';
import type { CallResult, CallSite } from '../tools/call-site.ts';
import { refuse } from '../tools/handler.ts';
import type { PreparedCall } from './mail.ts';

/** Never rejects. A tool that throws may have taken effect first. */
export async function runHandler({ name, handler, input }: PreparedCall, site: CallSite): Promise<CallResult> {
  try {
    return site.files.keep(await handler!.run(input, site));
  } catch (error) {
    return { ...refuse(`${name} failed: ${messageOf(error)}`), doubt: true };
  }
}

export const outcomeOf = ({ doubt, isError }: CallResult): 'doubt' | 'failed' | 'ok' =>
  doubt ? 'doubt' : isError ? 'failed' : 'ok';
