/** Requests for approval that are not on their way: a restart came before they were queued, or their post failed. */
import type { Store } from '../../store/store.ts';
import { approvals, awaitedApprovals } from '../../store/tables/approvals.ts';
import { chains } from '../../store/tables/chains.ts';
import type { Registry } from './registry.ts';

interface Ports {
  store: Store;
  agents: Pick<Registry, 'find'>;
}

/** It is posted by its own agent, or by the one that began its chain. With a `serverId`, only if it goes there. */
export function postRequest({ store, agents }: Ports, id: string, serverId?: string): void {
  const approval = store.get(awaitedApprovals.key(id))?.unposted && store.get(approvals.key(id));
  if (!approval) return;
  const { conversation, chain = '' } = approval;
  const poster = conversation.kind === 'channel' ? approval : store.get(chains.key(chain))?.origin;
  if (poster && (serverId === undefined || serverId === poster.conversation.serverId))
    agents.find(poster.agent)?.approvals.announce(approval, poster.conversation);
}

export async function postRequests(ports: Ports, serverId?: string): Promise<void> {
  await ports.store.committed();
  for await (const page of ports.store.scan(awaitedApprovals.range()))
    for (const [[id], { unposted }] of page) if (unposted) postRequest(ports, id, serverId);
}
