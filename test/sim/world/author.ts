import type { Written } from '../observations.ts';
import { CRON, GUARDED_TOOL, split, type Call, type Part } from '../script.ts';

/** What the model knows as it writes. `marker` is absent where it has not been taught envelopes. */
export interface Desk {
  marker?: string;
  /** Ids of the drafts that it has been told of, newest first. */
  drafts: string[];
  /** The id of the newest schedule that it has been told of. */
  schedule?: string;
}

const FILLER = ' and so on'.repeat(11);
const ODD = { text: '```\n\u202eup\u200b "@all" \\n', list: [1.5, null, { deep: true }] };

/** Turns the parts of a `reply` step into words and calls, each with a tag of its own. */
export class Author {
  /** The lines of each script, by its code. */
  readonly scripts = new Map();
  #tags = 0;
  #refs = 0;

  tag(): string {
    return `(w${++this.#tags})`;
  }

  #text(isLong = false): string {
    return isLong ? [1, 2, 3].map(() => this.tag() + FILLER).join('\n\n') : this.tag();
  }

  write(parts: Part[], desk: Desk): (Written & { head?: string })[] {
    const written = [];
    for (const part of parts) {
      if (part.call === 'sleep' && written.some(({ name }) => name === 'sleep')) continue;
      if (part.call) written.push({ type: 'call', ...this.#call(part, desk) });
      else if (part.envelope && desk.marker) written.push(this.#envelope(part, desk));
      // Text that follows text or an envelope would be part of it.
      else if ((written.at(-1)?.type ?? 'call') === 'call') {
        const fence = part === 'fenced' ? `\n\`\`\`\n${desk.marker ?? '>>>'}chat/ops\n\`\`\`` : '';
        written.push({ type: 'segment', text: this.#text(part === 'long') + fence });
      }
    }
    return written;
  }

  #envelope({ envelope: target, body, again }, { marker }: Desk) {
    const text = [/text|long/.test(body) && this.#text(body === 'long'), body.includes('unsent') && '{{unsent}}']
      .filter(Boolean)
      .join(' ');
    return { type: 'envelope', target, text, head: `${marker}${target}${again ? ' !' : ''} ` };
  }

  #call(part: Call, desk: Desk) {
    const { call, place, seconds } = part;
    const { serverId, ...where } = place ? split(place) : {};
    const draftIds = [
      desk.drafts[part.pick] ?? desk.drafts[0] ?? 'none',
      ...(part.batch ? desk.drafts.slice(0, 2) : []),
    ];
    switch (call) {
      case 'skip_reply':
        return { name: call, input: { reason: this.tag(), wake_in_seconds: seconds } };
      case 'sleep':
        return { name: call, input: { seconds, message: this.tag() } };
      case 'think':
        return { name: call, input: { content: this.tag() } };
      case 'lookup':
        return { name: 'chat--lookup', input: {} };
      case 'deploy': {
        const ref = `c${++this.#refs}`;
        return { name: GUARDED_TOOL, input: { ref, ...(part.odd && ODD) }, refs: [ref] };
      }
      case 'agent_ask':
        return { name: call, input: { agent: part.peer, message: this.tag() } };
      case 'schedule':
        return {
          name: call,
          input: { action: 'add', note: this.tag(), ...(seconds ? { in_seconds: seconds } : { cron: CRON }) },
        };
      case 'tune_out': {
        const { cadenceSeconds } = part;
        return {
          name: call,
          input: { serverId, ...where, action: seconds ? 'start' : 'end', seconds, cadenceSeconds },
        };
      }
      case 'unschedule':
        return { name: 'schedule', input: { action: 'cancel', id: desk.schedule } };
      case 'send_message':
        return { name: `${serverId}--${call}`, input: { ...where, content: this.tag() } };
      case 'channel_publish':
        return { name: call, input: { serverId, ...where, content: this.#text(part.long) } };
      case 'resend':
      case 'dismiss':
        return {
          name: 'drafts',
          input: { action: call, draftIds, destination: part.to, confirmDuplicate: part.confirm },
        };
      case 'script':
        return this.#script(part, desk);
      default:
        return { name: call, input: { serverId, ...where } };
    }
  }

  /** The host reads the code to decide whether prose must wait, so it is real Python that names the calls. */
  #script({ parts, background, hidden }, desk: Desk) {
    const lines = parts.map((part) => (part.call ? this.#call(part, desk) : part));
    const names = hidden ? [] : lines.flatMap(({ name }) => name ?? []);
    const code = [
      `args = ${this.scripts.size}`,
      ...names.map((name) => `await ${name.replace('--', '__')}(args)`),
    ].join('\n');
    this.scripts.set(code, lines);
    return {
      name: 'code_execution',
      input: { code, background },
      names,
      refs: lines.flatMap(({ refs }) => refs ?? []),
    };
  }
}
