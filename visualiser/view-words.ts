import { parseTree } from 'jsonc-parser';
import type { GateDecision } from '../protocol/effects.ts';
import { EXCERPT_CHARS, type Step } from '../protocol/journal.ts';
import { conversationLabel } from './agent-labels.ts';
import type { Excerpt, MessageView } from './views.ts';

const GATE: Record<GateDecision, string> = {
  wake: 'woke the agent',
  debounce: 'woke the agent after a pause',
  store: 'woke nobody',
  braked: 'woke nobody, because of the loop brake',
};

const cutAt = (text: string) => (text.length >= EXCERPT_CHARS ? EXCERPT_CHARS : undefined);

export const viewExcerpt = (text: string): Excerpt => ({ parts: [{ text }], cutAt: cutAt(text) });

/** Each argument as it was written, with no JSON escapes. This parser also reads JSON that stops half way. */
export function viewArguments(json: string): Excerpt {
  const parts = (parseTree(json)?.children ?? []).flatMap(({ children: [name, value] = [] }) => {
    if (!name || !value) return [];
    const text = value.type === 'string' ? String(value.value) : json.slice(value.offset, value.offset + value.length);
    return [{ name: String(name.value), text, isCode: name.value === 'code' || value.type !== 'string' }];
  });
  return { parts, cutAt: cutAt(json) };
}

/** The words of a step, by their keys. Its messages are in `viewMessages`. */
export const viewWords = ({ words = {} }: Step): [key: string, Excerpt][] =>
  Object.entries(words).flatMap(([key, text]): [string, Excerpt][] => {
    if (key.startsWith('item:')) return [];
    if (key.startsWith('call:')) return [[key, viewArguments(text)]];
    return [[key, key.startsWith('result:') ? viewExcerpt(text) : { parts: [{ text }] }]];
  });

export function viewMessages({ event, effects, words }: Step): MessageView[] {
  if (event.type !== 'admitted') return [];
  const decisions = effects.find((effect) => effect.type === 'gated')?.decisions ?? [];
  return event.items.map(({ item, conversation, person }, index) => {
    const said = words?.[`item:${item}`];
    // The author stands apart, so that a Latin name does not set the direction of a Hebrew message.
    const [, name, text = said] = (person && said?.match(/^(.+?): ([^]*)$/)) || [];
    const decision = decisions[index] ?? 'store';
    return {
      where: conversation ? conversationLabel(conversation) : undefined,
      said: said ? { parts: [{ name, text: text! }], cutAt: cutAt(said) } : undefined,
      wakes: decision === 'wake' || decision === 'debounce',
      gate: GATE[decision],
    };
  });
}
