import { isMissing, noStoreAt } from '../actors/host/open-store.ts';
import { readHostOptions } from '../actors/options.ts';
import { reachHost } from '../adapters/control/reach-host.ts';
import type { Finding, Status } from '../protocol/operator.ts';
import { readStoreConfig } from './config/read-config.ts';

/** Asks a running host how it is. It never opens the store, whose lock would be in the way of a host that is starting. */
export async function checkHost(configPath: string): Promise<{ status?: Status; problems: Finding[] }> {
  const folder = readHostOptions(await readStoreConfig(configPath)).store as string;
  const host = await reachHost(folder);
  if (host) return { problems: await host.findings(), status: await host.status() };
  const why = (await isMissing(folder)) ? noStoreAt(folder) : `Nothing answers for the store ${folder}.`;
  return { problems: [{ problem: `The host is not running. ${why}` }] };
}
