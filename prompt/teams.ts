/** What models and people are told of approvals, and of other agents. */
import { inline } from '../protocol/conversation.ts';
import type { Approval } from '../protocol/operator.ts';
import type { Notice } from '../protocol/records.ts';
import type { Ending } from '../protocol/snapshot.ts';

/** Whatever could hide or reorder an argument is escaped, and a backtick too, so that the code block cannot be closed. */
const UNSEEN = /[`\p{Cf}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\x7f-\x9f]/gu;

export const showInput = (input: unknown, indent?: number): string =>
  JSON.stringify(input, null, indent).replace(UNSEEN, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );

export const approvalRequest = ({ id, tool, input }: Approval, agentName: string): string =>
  `${agentName} asks for approval to run \`${tool}\` with:\n\`\`\`json\n${showInput(input, 2)}\n\`\`\`\nAn approver can answer \`approve ${id}\` or \`deny ${id}\`.`;

export const approvalButtons = (id: string) => [
  { label: 'Approve', says: `approve ${id}` },
  { label: 'Deny', says: `deny ${id}` },
];

export const pendingResult = (id: string): string =>
  `Not run yet: it needs a person's approval, which has been asked for as ${id}. Do not call it again. You will be woken with the outcome, so say that it is waiting, or end your turn.`;

export const requestUnconfirmedNotice = (id: string): Notice => ({
  tag: 'send-failed',
  text: `The request for approval ${id} may or may not have been posted, and is not sent again. If asked, say that an approver can write "approve ${id}" or "deny ${id}", and that the operator can show what it is for.`,
});

export const requestFailedNotice = (id: string, detail: string): Notice => ({
  tag: 'send-failed',
  text: `The request for approval ${id} could not be posted (${inline(detail, 300)}), so no approver has seen it. It is tried again when its server reconnects, and the operator can answer it meanwhile.`,
});

export const NO_APPROVAL = {
  ephemeral: 'It needs approval, which a single run cannot wait for.',
  tooMany: 'It needs approval, and too many of your calls are waiting for that already.',
};
export const SEVERAL_CONVERSATIONS =
  'Several conversations could be meant, so its outcome would have nowhere to go. Choose one with channel_open first.';

export const APPROVAL_LINES = {
  notAnApprover: (id: string) => `Only an approver can answer ${id}.`,
  ended: ({ id, state }: Approval) =>
    `${id} ${state === 'expired' ? 'has expired' : state === 'denied' ? 'has been denied' : 'has been approved already'}.`,
};

export function approvalOutcome({ id, tool, state, answeredBy = '' }: Approval, isError: boolean): string {
  const by = inline(answeredBy, 300);
  const what = {
    denied: `was denied by ${by}, and did not run`,
    expired: 'was not approved in time, and did not run',
    inDoubt: `was approved by ${by}, and may or may not have taken effect. Check before you repeat it`,
  }[state as string];
  return `your call of ${tool} (${id}) ${what ?? `was approved by ${by}, and ${isError ? 'failed' : 'has run'}`}`;
}

export const askedBy = (agentName: string): string => `from the agent ${agentName}, to whom your plain text goes`;
export const replyOf = (agentName: string): string => `the reply of the agent ${agentName}`;
export const askedResult = (agentName: string): string =>
  `Sent. The reply of ${agentName} will wake you, so do not wait or ask again: say that you are finding out, or end your turn.`;
export const chainEnded = (hops: number): string =>
  `Agents have asked each other ${hops} times over this, which is the limit. Answer with what you have.`;

export function noReply(ending: Ending): string {
  if (ending.kind === 'failed')
    return `It could not answer: ${inline(ending.failure.detail, 300)} It keeps trying, and a reply may yet come.`;
  if (ending.kind === 'refused') return "It could not answer: its model's provider refused the request.";
  return ending.kind === 'aborted'
    ? 'The operator ended its turn before it had replied.'
    : 'It ended its turn without a reply.';
}
