import { inline, isPeerSurface } from '../../protocol/conversation.ts';
import type { Finding } from '../../protocol/operator.ts';
import type { Store } from '../../store/store.ts';
import { agents } from '../../store/tables/agents.ts';
import { items } from '../../store/tables/items.ts';
import type { Definition } from '../agent/definition.ts';

const ROWS_SAMPLED = 100;

function ofUnguardedTools(definition: Definition): Finding[] {
  const { name, settings } = definition;
  const tools = definition.toolbox(settings.forks ? 'fork' : 'main').unguarded;
  if (tools.length === 0) return [];
  return [
    {
      problem: `Anyone who can talk to ${name} can have it run what its server marks as destructive: ${inline(tools.join(', '), 1000)}.`,
      fix: `In agents.${name}: "toolRules": [{ "tools": ${JSON.stringify(tools)}, "approvers": ["SERVER/ID"] }], or "onlyFor" in place of "approvers"`,
    },
  ];
}

/** Said only until the first fork starts, while the operator can still keep the history whole. */
async function ofResidentHistory({ name, settings }: Definition, store: Store): Promise<Finding[]> {
  if (!settings.forks) return [];
  // A resident has forks too, in which other agents ask it.
  const forks = await store.page(agents.ofFamily(name)[1]!, ROWS_SAMPLED, true);
  if (forks.some(([, { home }]) => !isPeerSurface(home))) return [];
  const ends = await Promise.all([false, true].map((newest) => store.page(items.range(name), ROWS_SAMPLED, newest)));
  if (!ends.flat().some(([, { facts }]) => facts.addressed && facts.conversation && !facts.note)) return [];
  return [
    {
      problem: `${name} has one history of its earlier conversations. It now has forks, which start without that.`,
      fix: `To go on with that history, in agents.${name}: "forks": false`,
    },
  ];
}

/** What deserves a look, but may be just what the operator wants. */
export const adviceFor = async (definition: Definition, store: Store): Promise<Finding[]> => [
  ...ofUnguardedTools(definition),
  ...(await ofResidentHistory(definition, store)),
];
