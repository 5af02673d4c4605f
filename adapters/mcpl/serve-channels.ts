import { z } from 'zod';
import { descriptor, writeDescriptor } from '../../protocol/mcpl-channels.ts';
import { absentOr, batch, fieldsOf, firstIssue, stringsOf } from '../../protocol/mcpl-fields.ts';
import { stored, type CallContext, type Handler } from './handler.ts';
import { invalidParams, unavailable, type Reply } from './reply.ts';

const registration = z.object({ channels: batch });
const change = z.object({ added: absentOr(batch), updated: absentOr(batch), removed: absentOr(batch) });

const idOf = (sent: unknown) => stringsOf([fieldsOf(sent).id])[0] ?? '';

async function apply(
  sent: unknown[],
  removed: string[],
  whole: boolean,
  { host, reporter }: CallContext,
): Promise<Reply> {
  const read = sent.map((one) => descriptor.safeParse(one));
  const upserted = read.flatMap(({ data }) => data ?? []);
  const refused = await stored(() => host.channelsChanged({ upserted, removed, whole }));
  if (!refused) return unavailable();
  const results = read.map(({ error }, at) => {
    const id = idOf(sent[at]);
    const reason = error ? firstIssue(error).reason : refused.get(id);
    if (reason === undefined) return { id, accepted: true };
    reporter.note(`the channel "${id}" was refused: ${reason}`);
    return { id, accepted: false, reason };
  });
  return { result: { results } };
}

export const serveRegister: Handler = ({ params }, context) => {
  const { data, error } = registration.safeParse(params);
  return error ? invalidParams(firstIssue(error)) : apply(data.channels, [], true, context);
};

export const serveChanged: Handler = ({ params }, context) => {
  const { data, error } = change.safeParse(params);
  if (error) return invalidParams(firstIssue(error));
  const { added = [], updated = [], removed } = data;
  return apply([...added, ...updated], stringsOf(removed), false, context);
};

export const serveList: Handler = (_, { host }) => ({ result: { channels: host.descriptors().map(writeDescriptor) } });
