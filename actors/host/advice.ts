import { inline } from '../../protocol/conversation.ts';
import type { Finding } from '../../protocol/operator.ts';
import type { Definition } from '../agent/definition.ts';

/** What deserves a look, but may be just what the operator wants. */
export function adviceFor(definition: Definition): Finding[] {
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
