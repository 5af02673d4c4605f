import { CURSOR, RESUME, type Capability } from '../../protocol/mcpl.ts';
import { DEPTH_LIMIT, MAX_DEPTH, nestsDeeper } from '../../protocol/mcpl-limits.ts';
import { checkCapability } from './grant.ts';
import type { CallContext, Handler } from './handler.ts';
import type { Call } from './peer.ts';
import { CODE, failure, refuse, type Reply } from './reply.ts';
import { serveChanged, serveList, serveRegister } from './serve-channels.ts';
import { serveCursor, serveResume } from './serve-cursor.ts';
import { serveIncoming, servePush } from './serve-events.ts';
import { serveInference, serveModelInfo } from './serve-model.ts';

const METHODS = new Map<string, [Capability, Handler]>([
  ['channels/incoming', ['channels.incoming', serveIncoming]],
  ['push/event', ['pushEvents', servePush]],
  ['channels/register', ['channels.register', serveRegister]],
  ['channels/changed', ['channels.register', serveChanged]],
  ['channels/list', ['channels.register', serveList]],
  [RESUME, ['channels.incoming', serveResume]],
  [CURSOR, ['channels.incoming', serveCursor]],
  ['model/info', ['modelInfo', serveModelInfo]],
  ['inference/request', ['inferenceRequest', serveInference]],
]);

export const needsGrant = (method: string): boolean => METHODS.has(method);

/** Serves a call under the grant of this moment. */
export async function serve(call: Call, context: CallContext): Promise<Reply> {
  const [capability, handle] = METHODS.get(call.method) ?? [];
  if (!capability || !handle) return failure(CODE.unknownMethod, `${call.method} is not supported`);
  // The messages of a batch are measured one by one, so that a bad one is refused alone.
  if (handle !== serveIncoming && nestsDeeper(call.params, MAX_DEPTH - 1)) {
    return refuse(CODE.invalidRequest, 'invalid', DEPTH_LIMIT);
  }
  // A command takes in no event, unless refusing it would lose it.
  const mayRefuse = (handle === serveIncoming || handle === servePush) && call.id !== undefined && context.resends;
  if (mayRefuse && !context.host.listens) return refuse(CODE.unavailable, 'unavailable', 'the host is not running');
  return checkCapability(context.grant, capability) ?? handle(call, context);
}
