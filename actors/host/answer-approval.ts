/** The two ways that a pending call gets its answer: from the operator, and from an approver in a chat. */
import { mayUse } from '../../machines/rules/may-use.ts';
import { APPROVAL_LINES } from '../../prompt/teams.ts';
import { familyOf } from '../../protocol/agent-id.ts';
import { inline } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import type { Approval, Operator } from '../../protocol/operator.ts';
import { OPERATOR } from '../../protocol/person.ts';
import type { Arrived } from '../../protocol/records.ts';
import type { Store } from '../../store/store.ts';
import { approvals, awaitedApprovals } from '../../store/tables/approvals.ts';
import type { Registry } from './registry.ts';

interface Ports {
  store: Store;
  agents: Registry;
}

/** The whole message, but for a mention before it. Anything more might turn its sense round. */
const ANSWER = /^(?:(?:<?@\S+|[\w.-]+:)\s+)?[`/]?(approve|deny)\s+(a[0-9a-z]{7,})`?[.!]?$/i;
const LONGEST_ANSWER = 400;

function read(store: Store, id: string): Approval | undefined {
  const { chain, ...approval } = store.get(approvals.key(id)) ?? {};
  return 'id' in approval ? approval : undefined;
}

/** Gives the approval as the answer has left it. Loading its agent may end it first, as after a restore. */
function answer({ store, agents }: Ports, { id, agent: agentId }: Approval, approved: boolean, person: string) {
  const agent = agents.find(agentId);
  if (!agent) return { problem: agents.unavailable(agentId).message };
  const wasAwaited = read(store, id)!.state === 'awaitingApproval';
  if (wasAwaited) agent.send({ type: 'approval-answered', approval: id, approved, person });
  const approval = read(store, id)!;
  return wasAwaited && approval.answeredBy ? { approval } : { problem: APPROVAL_LINES.ended(approval) };
}

/**
 * Takes a message that answers an approval, so that no model reads it. Gives nothing for any other, and else the line to
 * post back, if there is one.
 */
export function readAnswer(
  ports: Ports,
  { content, facts }: Arrived,
): { line?: string; isFromApprover: boolean } | undefined {
  const [block] = content;
  const { person, sender, conversational } = facts;
  if (block?.type !== 'text' || block.text.length > LONGEST_ANSWER || !conversational || sender !== 'person')
    return undefined;
  const [, verb, id] = ANSWER.exec(block.text.trim().toLowerCase()) ?? [];
  const approval = id && person ? read(ports.store, id) : undefined;
  if (!approval) return undefined;

  // By the config as it is now, so that someone who has been taken off the list cannot answer.
  const rule = ports.agents.definitions.get(familyOf(approval.agent))?.toolbox('main').find(approval.tool).approval;
  if (!rule || !mayUse(rule.approvers, [person!]))
    return { line: APPROVAL_LINES.notAnApprover(approval.id), isFromApprover: false };
  return { line: answer(ports, approval, verb === 'approve', person!).problem, isFromApprover: true };
}

export function operateApprovals(ready: () => Ports): Pick<Operator, 'approvals' | 'approve' | 'deny'> {
  async function list(): Promise<Approval[]> {
    const { store } = ready();
    await store.committed();
    return (await store.page(awaitedApprovals.range(), Infinity)).flatMap(([[id]]) => read(store, id) ?? []);
  }

  const answering = (approved: boolean) => async (id: string) => {
    const ports = ready();
    const found = read(ports.store, id);
    if (!found)
      throw new Refused(
        `No approval "${inline(id)}". Waiting: ${
          (await list())
            .slice(-10)
            .map((each) => each.id)
            .join(', ') || 'none'
        }.`,
      );
    const { approval, problem } = answer(ports, found, approved, OPERATOR);
    await ports.store.committed();
    if (!approval) throw new Refused(problem);
    return approval;
  };

  return { approvals: list, approve: answering(true), deny: answering(false) };
}
