import { z } from 'zod';
import { draftState } from '../../prompt/notices.ts';
import { inline } from '../../protocol/conversation.ts';
import { textOf } from '../../protocol/messages.ts';
import type { Draft } from '../../protocol/operator.ts';
import type { CallResult, CallSite, DraftActions } from './call-site.ts';
import { defaultPlace, resultOf, selector } from './channel-tools.ts';
import { handler, refuse, reply } from './handler.ts';

const PAGE = 20;

const input = z.object({
  action: z.enum(['list', 'read', 'resend', 'dismiss']),
  draftIds: z.array(selector).optional().describe('For read, resend and dismiss.'),
  destination: selector
    .optional()
    .describe('For resend: #label, @name or server/channel-id. The default is your present route, if you have one.'),
  threadId: selector.optional().describe("A thread of destination. The default is the channel's top level."),
  confirmDuplicate: z
    .boolean()
    .default(false)
    .describe('Resend an unconfirmed draft, though it may then be posted twice.'),
  offset: z.number().int().min(0).default(0).describe('For list: how many of the newest to pass over.'),
});

async function listing(own: DraftActions, offset: number): Promise<string> {
  const { drafts: page, open } = await own.page(offset, PAGE);
  const drafts = page.map((draft) => `${draftState(draft)}: ${JSON.stringify(inline(draft.text, 100))}`);
  const more = open - offset - drafts.length;
  return (
    [...drafts, ...(more > 0 ? [`… and ${more} older. List again with offset ${offset + PAGE}.`] : [])].join('\n') ||
    (open > 0 ? `That offset is past your ${open} open drafts.` : 'No open draft.')
  );
}

async function resend(
  drafts: Draft[],
  { destination, threadId, confirmDuplicate }: z.output<typeof input>,
  site: CallSite,
): Promise<CallResult> {
  const { drafts: own, targets, turn, traceId: call, signal } = site;
  const place = () => {
    if (destination !== undefined) return targets.target(destination, threadId);
    return threadId === undefined ? defaultPlace(site) : { problem: 'threadId needs a destination.' };
  };
  const outcome = await own.resend(drafts, { place, confirmDuplicate, turnId: turn?.id ?? null, call, signal });
  if ('problem' in outcome) return refuse(outcome.problem);

  const results = outcome.receipts.map((receipt, index) =>
    resultOf(receipt, own.get((receipt.parts && receipt.draftId) || drafts[index]!.id), site),
  );
  const lines = drafts.map(
    ({ id }, index) => `${id}: ${results[index] ? textOf(results[index].content) : 'Not tried.'}`,
  );
  if (results.length === drafts.length && !results.some(({ isError }) => isError)) return reply(lines.join('\n'));
  // Only a resend of which nothing was posted is a known failure.
  return {
    ...refuse(lines.join('\n')),
    doubt: outcome.receipts.some((receipt) => receipt.outcome !== 'failed' || receipt.parts),
  };
}

export const draftsTool = handler({
  name: 'drafts',
  description:
    'Text of yours that was not posted is kept as drafts. List or read them, resend them word for word and in order, or dismiss them.',
  input,
  async run(args, site) {
    const { drafts: own } = site;
    if (args.action === 'list') return reply(await listing(own, args.offset));
    const ids = [...new Set(args.draftIds)];
    const drafts = ids.flatMap((id) => own.get(id) ?? []);
    if (ids.length === 0 || drafts.length < ids.length) {
      const unknown = ids.filter((id) => !drafts.some((draft) => draft.id === id)).map((id) => `"${inline(id)}"`);
      return refuse(
        `${ids.length > 0 ? `You have no draft ${unknown.join(', ')}` : 'Give draftIds'}. Yours are:\n${await listing(own, 0)}`,
      );
    }
    if (args.action === 'read')
      return reply(drafts.map((draft) => `${draftState(draft)}:\n${draft.text}`).join('\n\n'));
    if (args.action === 'resend') return resend(drafts, args, site);
    const problems = ids.map((id) => own.dismiss(id));
    return (problems.some(Boolean) ? refuse : reply)(
      ids.map((id, index) => problems[index] ?? `Draft ${id} is dismissed.`).join('\n'),
    );
  },
});
