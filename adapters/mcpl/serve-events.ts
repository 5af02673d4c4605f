/** The two lanes on which events arrive. Each reaches the host before anything is awaited, which keeps their order. */
import { z } from 'zod';
import type { Admission, IncomingMessage, Refusal } from '../../protocol/mcpl.ts';
import { readMessage, readPush, type Flaw } from '../../protocol/mcpl-events.ts';
import { batch, fieldsOf, firstIssue } from '../../protocol/mcpl-fields.ts';
import { checkPush } from './grant.ts';
import { stored, type Handler } from './handler.ts';
import { advice, CODE, invalidParams, refuse, unavailable } from './reply.ts';

const incoming = z.object({ messages: batch });

const REFUSAL_CODE: Record<Refusal, number> = {
  invalid: CODE.invalidParams,
  not_permitted: CODE.channelNotPermitted,
  unknown_channel: CODE.unknownChannel,
  unavailable: CODE.unavailable,
  too_large: CODE.tooLarge,
};

const NO_ANSWER: Admission = { accepted: false, refusal: 'unavailable', reason: 'the host gave no answer' };

const resultOf = (admission: Admission) =>
  admission.accepted ? admission : { ...admission, ...advice(admission.refusal) };

const resultOfFlaw = (flaw: Flaw) => ({
  accepted: false as const,
  reason: flaw.field?.startsWith('coalesce') ? 'coalesce_invalid' : flaw.reason,
  ...advice(flaw.refusal),
  ...flaw.limit,
});

export const serveIncoming: Handler = async ({ params }, { host, reporter }) => {
  const { data, error } = incoming.safeParse(params);
  if (error) return invalidParams(firstIssue(error));
  const read = data.messages.map(readMessage);
  const valid = read.filter((message): message is IncomingMessage => !('refusal' in message));
  const admissions = valid.length > 0 ? await stored(() => host.admit(valid)) : [];
  if (!admissions) return unavailable();

  let next = 0;
  const results = read.map((message, at) => {
    const { messageId } = fieldsOf(data.messages[at]);
    const result = 'refusal' in message ? resultOfFlaw(message) : resultOf(admissions[next++] ?? NO_ANSWER);
    if (!result.accepted)
      reporter.note(`a message was refused: ${'refusal' in message ? message.reason : result.reason}`);
    return { messageId: typeof messageId === 'string' || typeof messageId === 'number' ? messageId : '', ...result };
  });
  return { result: { results } };
};

export const servePush: Handler = async ({ params }, { host, grant }) => {
  const { featureSet, coalesce } = fieldsOf(params);
  const channelScoped = typeof fieldsOf(coalesce).channelId === 'string';
  const denial = checkPush(grant, featureSet, channelScoped);
  if (denial) return denial;
  const event = readPush(params);
  if ('refusal' in event) {
    return event.refusal === 'invalid'
      ? invalidParams(event)
      : refuse(CODE.tooLarge, event.refusal, event.reason, event.limit);
  }

  const [admission] = (await stored(() => host.admit([event]))) ?? [];
  if (!admission) return unavailable();
  if (admission.accepted) return { result: admission };
  const { refusal, reason } = admission;
  // These two codes speak of a channel, so a push that is scoped to none gets a result instead.
  const aboutChannel = refusal === 'unknown_channel' || refusal === 'not_permitted';
  return aboutChannel && !channelScoped
    ? { result: resultOf(admission) }
    : refuse(REFUSAL_CODE[refusal], refusal, reason);
};
