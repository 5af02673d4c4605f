/** Admits what a program says on a local surface. */
import type { Clock } from '../../../adapters/clock.ts';
import type { Conversation } from '../../../protocol/conversation.ts';
import { Refused } from '../../../protocol/errors.ts';
import type { Arrived } from '../../../protocol/records.ts';
import type { Store } from '../../../store/store.ts';
import type { Agent } from '../../agent/agent.ts';
import { ADDRESSED, Intake } from '../../servers/admission/intake.ts';
import type { Hearer } from '../../servers/admission/ports.ts';
import { readSurfaceInput } from '../../servers/admission/read-inbound.ts';
import { ownConversation, type CallSite } from '../../tools/call-site.ts';
import { fromTool } from '../../tools/inside-tool.ts';
import type { Registry } from '../registry.ts';
import type { Speaker } from './call-options.ts';

export interface Ports {
  store: Store;
  clock: Clock;
  agents: Registry;
}

export const DEFAULT_SURFACE = 'api';

export function assertText(text: string): void {
  if (typeof text !== 'string' || text.trim() === '') throw new Refused('The text must not be blank.');
}

/** Gives `act` the call of the tool that it runs in, if that tool is this host's. */
export const withCallSite = <Result>({ agents }: Ports, act: (site: CallSite | undefined) => Result): Result =>
  fromTool((from) => act(from && agents.loaded.some(({ targets }) => targets === from.targets) ? from : undefined));

/** What a tool says to an agent counts in its own turn's chain, so that no loop of them goes on for ever. */
export function hopFrom(site: CallSite, to: Conversation): { chain: string } {
  const hop = site.peers.hop(ownConversation(site) ?? to);
  if ('problem' in hop) throw new Refused(hop.problem);
  return hop;
}

/** A tool speaks for its turn's people unless it names one. */
function onBehalfOf(site: CallSite, arrived: Arrived, namesPerson: boolean): Arrived {
  const hop = hopFrom(site, arrived.facts.conversation!);
  const facts = namesPerson ? arrived.facts : { ...arrived.facts, person: undefined, people: site.people };
  return { ...arrived, ...hop, facts };
}

/** Returns the number of the item. */
export function speak(
  { store, clock, agents }: Ports,
  hearer: Hearer<Agent>,
  text: string,
  { surface = DEFAULT_SURFACE, person, attachments }: Speaker,
  site: CallSite | undefined,
): number {
  if (!hearer.agent) throw agents.unavailable(hearer.id);
  const content = [{ type: 'text' as const, text }, ...attachments];
  const arrived = readSurfaceInput(surface, content, `local-${store.nextId()}`, clock.now(), person);
  const intake = new Intake({ store, recipients: agents });
  const { item } = intake.add(hearer, site ? onBehalfOf(site, arrived, person !== undefined) : arrived, ADDRESSED)!;
  intake.tellAgents();
  return item;
}
