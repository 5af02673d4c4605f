import type { WakeRule } from '../../protocol/config.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { GateVerdict } from '../../protocol/events.ts';
import { fits } from './fits.ts';
import { bareLabel } from './targets.ts';

const DEFAULT_PAUSES = 5;

interface Gated {
  /** Null for a local surface. */
  serverId: string | null;
  conversation: Conversation | null;
  /** After closure. */
  tags: readonly string[];
  addressed: boolean;
  person?: string;
}

function matches({ server, channel, author, tagsAny, tagsAll, tagsNone }: WakeRule['match'], item: Gated): boolean {
  const has = (pattern: string) => item.tags.some((tag) => fits(pattern, tag));
  const { channelId, label = '' } = item.conversation ?? {};
  const inChannel = (name: string) =>
    channelId !== undefined &&
    (fits(name, channelId) || (name.startsWith('#') && bareLabel(name) === bareLabel(label)));
  return (
    (server === undefined || server === item.serverId) &&
    (channel === undefined || inChannel(channel)) &&
    (author === undefined || [author, `${item.serverId}/${author}`].some((name) => fits(name, item.person ?? ''))) &&
    (!tagsAny?.length || tagsAny.some(has)) &&
    (tagsAll ?? []).every(has) &&
    !(tagsNone ?? []).some(has)
  );
}

/** Decides whether an item wakes the agent. The first rule that matches wins. */
export function gate(rules: readonly WakeRule[], item: Gated): GateVerdict {
  const rule = item.serverId === null ? -1 : rules.findIndex(({ match }) => matches(match, item));
  const behavior = rules[rule]?.behavior;
  if (typeof behavior === 'string') return { behavior, rule };
  if (behavior) {
    const { debounceMs, maxWaitMs = debounceMs * DEFAULT_PAUSES } = behavior;
    return { behavior: 'debounce', rule, debounceMs, maxWaitMs };
  }
  if (item.tags.includes('chat:from-self')) return { behavior: 'store', rule: 'own' };
  if (item.addressed) return { behavior: 'wake', rule: 'addressed' };
  return item.conversation ? { behavior: 'store', rule: 'ambient' } : { behavior: 'wake', rule: 'unscoped' };
}
