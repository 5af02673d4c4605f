/** Text that may hold Hebrew, Arabic or another script that runs from the right. All of people's words go through here. */
import type { Excerpt } from '../views.ts';

const SCRIPTS = ['Hebrew', 'Arabic', 'Syriac', 'Thaana', 'Nko', 'Adlam'];
const RTL = `[${SCRIPTS.map((script) => `\\p{Script=${script}}`).join('')}]`;
const HAS_RTL = new RegExp(RTL, 'u');

/** Where others' words stand in the host's sentences. */
const QUOTATION = /(?<="(?![^:"\n]+: )|"[^:"\n]+: ).*(?="$)/; // less its author's name
const LABEL = /(?<=#)[^#(\n]+(?= \()/;
const RTL_STRETCH = `${RTL}(?:[^"#:();\\n]*${RTL})?`;
const FOREIGN = new RegExp(`(${QUOTATION.source}|${LABEL.source}|${RTL_STRETCH})`, 'mu');

/** That of most of its words. A browser goes by the first letter, which is often that of a name or a Latin term. */
export function directionOf(text: string): 'ltr' | 'rtl' | 'auto' {
  if (!HAS_RTL.test(text)) return 'ltr';
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word));
  const lead = 2 * words.filter((word) => HAS_RTL.test(word)).length - words.length;
  return lead === 0 ? 'auto' : lead > 0 ? 'rtl' : 'ltr';
}

/** Someone's words, or a name. Each line has its own direction, and none can reorder what stands around it. */
export const Words = ({ text }: { text: string }) => (
  <>{text.split('\n').map((line, index) => [index > 0 && '\n', <bdi dir={directionOf(line)}>{line}</bdi>])}</>
);

/** The host's own words, which may have others' inside them. */
export const Sentence = ({ text }: { text: string }) => (
  <>
    {HAS_RTL.test(text) ? text.split(FOREIGN).map((part, index) => (index % 2 ? <Words text={part} /> : part)) : text}
  </>
);

/** An agent's label: its own name, and for a fork that of a conversation. */
export function AgentName({ label }: { label: string }) {
  const [, family, conversation] = /^([^/]*\/?)([^]*)$/.exec(label)!;
  return (
    <>
      {family}
      <Words text={conversation!} />
    </>
  );
}

/** What the journal keeps of a message, of a call's arguments or of its result. */
export function Quoted({ excerpt: { parts, cutAt } }: { excerpt: Excerpt }) {
  return (
    <span class="quoted words">
      {parts.map(({ name, text, isCode }) => (
        <span>
          {name && (
            <i>
              <Words text={name} />:{' '}
            </i>
          )}
          <span class={text.includes('\n') ? 'lines' : undefined}>
            {isCode ? <Sentence text={text} /> : <Words text={text} />}
          </span>
        </span>
      ))}
      {cutAt && <small>… The journal keeps only the first {cutAt} characters.</small>}
    </span>
  );
}
