import { APICallError } from '@ai-sdk/provider';
import type { Clock } from '../../../index.ts';
import { promptFault } from '../../../testing/prompt-fault.ts';
import { RecordedRequest } from '../../../testing/recorded-request.ts';
import { call, thought } from '../../../testing/rounds.ts';
import { streamParts } from '../../../testing/stream-parts.ts';
import type { Observe } from '../observations.ts';
import { CUT_MARK, wordTags } from '../script.ts';
import { Author } from './author.ts';
import type { Life } from './life.ts';

const ERRORS = {
  overloaded: { statusCode: 503, message: 'Overloaded' },
  'rate-limited': { statusCode: 429, message: 'Slow down', responseHeaders: { 'retry-after': '20' } },
  busy: { statusCode: 429, message: 'Too many at once' },
  'too-long': { statusCode: 400, message: 'prompt is too long' },
  rejected: { statusCode: 400, message: 'messages.1: bad content' },
  unauthorised: { statusCode: 401, message: 'Who are you?' },
};
const PLAIN = { parts: ['text'], ending: 'stop', afterMs: 0 };

const MAX_CONTINUATIONS = 2;
const GO_ON = /\n\[truncated\] Your response stopped.*$/;

const TARGETED = { ...PLAIN, parts: [{ envelope: 'chat/general', body: 'text' }] };

function asXml({ name, input }) {
  const given = Object.entries(input).filter(([, value]) => value !== undefined);
  const parameters = given.map(
    ([key, value]) =>
      `<parameter name="${key}">${typeof value === 'string' ? value : JSON.stringify(value)}</parameter>`,
  );
  return `<invoke name="${name}">${parameters.join('')}</invoke>`;
}

function blocksOf(written, xml: boolean) {
  const blocks = [];
  for (const part of written) {
    const line = (part.head ?? '') + part.text;
    if (part.type === 'call') blocks.push(call(part.name, part.input));
    else if (typeof blocks.at(-1) === 'string') blocks.push(`${blocks.pop()}\n${line}`);
    else blocks.push(line);
  }
  const calls = written.filter(({ type }) => type === 'call');
  if (!xml || calls.length === 0) return blocks;
  return [
    `${typeof blocks[0] === 'string' ? blocks[0] : ''}\n<function_calls>${calls.map(asXml).join('')}</function_calls>`,
  ];
}

const extend = (written, more: string) =>
  written.with(-1, { ...written.at(-1), text: (written.at(-1).text + more).trimStart() });

function repeatedCallId({ prompt }) {
  const calls = prompt.flatMap(({ role, content }) => (role === 'assistant' ? content : []));
  const ids = calls.flatMap(({ toolCallId }) => toolCallId ?? []);
  return new Set(ids).size < ids.length ? 'two calls have the same id' : undefined;
}

/** Every agent's model. It gives the replies that the script has queued, and otherwise one line of text. */
export class Models {
  readonly author = new Author();
  /** The `reply` steps that wait for a request. */
  replies = [];
  /** By agent: the error that all its requests meet, and until when. */
  readonly outages = new Map();
  #rounds = 0;
  /** Rounds that the token limit has cut, each with the request that began it. */
  readonly #unfinished = [];

  constructor(
    private readonly clock: Clock,
    private readonly observe: Observe,
  ) {}

  of(agent: string, xml: boolean, life: Life) {
    const doStream = (options) => (life.over ? new Promise(() => {}) : this.#answer(agent, xml, life, options));
    return { specificationVersion: 'v3', provider: 'scripted', modelId: agent, supportedUrls: {}, doStream };
  }

  async #answer(agent: string, xml: boolean, life: Life, options) {
    const { system, text } = new RecordedRequest(options);
    const summary = !system.startsWith(`You are ${agent}.`);
    const fault = promptFault(options) ?? repeatedCallId(options);
    const continues = GO_ON.test(text);
    const at = this.clock.now();
    const outage = this.outages.get(agent);
    const isDown = at < outage?.until;

    // A summary is text whatever the script says, but it can fail like any request.
    const queued = this.replies.find((reply) => reply.agent === agent);
    const scripted = queued && (!summary || queued.ending in ERRORS) ? queued : PLAIN;
    const reply = isDown ? { ...PLAIN, ending: outage.error } : scripted;
    const cause = isDown ? 'outage' : reply === PLAIN ? undefined : 'script';
    const tools = (options.tools ?? []).map(({ name }) => name).filter((name) => !name.includes('--'));
    const request = { agent, at, system, tools, text, summary, continues, cause, ending: reply.ending, fault };
    this.observe({ type: 'request', ...request });
    this.replies = this.replies.filter((other) => other !== reply);
    const { abortSignal } = options;
    const release = life.hold('a model request');
    abortSignal.addEventListener('abort', release);
    if (reply.afterMs) await new Promise((resolve) => this.clock.at(this.clock.now() + reply.afterMs, resolve));
    if (life.over) return new Promise(() => {});
    if (reply.ending !== 'stalled') release();
    if (reply.ending in ERRORS) throw new APICallError({ url: 'sim:', requestBodyValues: {}, ...ERRORS[reply.ending] });

    const desk = {
      marker: /(>>>?)TARGET/.exec(system)?.[1],
      drafts: [...new Set(text.match(/\bd0\w{6}\b/g)?.reverse())],
      schedule: text.match(/\bs0\w{6}\b/g)?.at(-1),
    };
    const isTargeted = reply === PLAIN && desk.marker === '>>';
    // Two histories can read alike, so the words that were cut tell them apart.
    const isContinued = (cut) =>
      cut.agent === agent &&
      text.startsWith(cut.text) &&
      wordTags(cut.written.at(-1).text).every((tag) => text.includes(tag));
    const parts = continues
      ? this.#goOn(this.#unfinished.findLast(isContinued), reply, options.prompt)
      : this.#write(isTargeted ? TARGETED : reply, desk, xml, options.prompt, { agent, text });
    return { stream: streamOf(parts, reply.ending === 'stalled') };
  }

  #write({ parts, ending }, desk, xml: boolean, prompt, request) {
    const id = ++this.#rounds;
    const wrapper = ending === 'wrapper';
    const how = wrapper || (xml && ending === 'truncated') ? 'stop' : ending;
    // In XML the calls end the response.
    const ordered = xml ? parts.toSorted((a, b) => Number(Boolean(a.call)) - Number(Boolean(b.call))) : parts;
    const written = wrapper
      ? [{ type: 'segment', text: `<drafts>${this.author.tag()}</drafts>` }]
      : this.author.write(ordered, desk);
    if (how === 'truncated' && written.at(-1)?.type === 'call') written.at(-1).cut = true;
    const endsInText = how === 'truncated' && written.length > 0 && !written.at(-1).cut;
    // Text that follows a call is not continued, since a request must not hold a call with no result.
    const isMarked = endsInText && written.some(({ type }) => type === 'call');
    if (endsInText && !isMarked) this.#unfinished.push({ ...request, id, written, times: 0 });
    const finished = how === 'stop' || (how === 'truncated' && endsInText === isMarked);
    const meant = isMarked ? extend(written, CUT_MARK) : written;
    this.observe({ type: 'round', id, parts: meant, finished, wrapper, answers: request.text });

    const blocks = [...(id % 4 === 0 ? [thought(this.author.tag())] : []), ...blocksOf(written, xml)];
    // Some models number their calls afresh in every round.
    let calls = 0;
    const streamed = streamParts({ how, blocks }, prompt, () => `call_${++calls}`);
    if (streamed.at(-1)?.type === 'finish') streamed.at(-1).usage.outputTokens.total = id;
    return streamed;
  }

  /** One more line of a round that was cut. Of the reply, only the ending counts. */
  #goOn(cut, { ending }, prompt) {
    const how = ending === 'wrapper' ? 'stop' : ending;
    const more = `\n${this.author.tag()}`;
    cut.written = extend(cut.written, more);
    const isMarked = how === 'truncated' && ++cut.times === MAX_CONTINUATIONS;
    const parts = isMarked ? extend(cut.written, CUT_MARK) : cut.written;
    this.observe({ type: 'round', id: cut.id, parts, finished: how === 'stop' || isMarked, wrapper: false });
    const streamed = streamParts({ how, blocks: [more] }, prompt, () => 'none');
    if (streamed.at(-1)?.type === 'finish') streamed.at(-1).usage.outputTokens.total = 0;
    return streamed;
  }
}

/** As much of a `ReadableStream` as the host reads. A real one would cost more than the rest of the request. */
const streamOf = (parts, stalls: boolean) => ({
  getReader: () => ({
    read: async () => (parts.length > 0 ? { value: parts.shift() } : stalls ? new Promise(() => {}) : { done: true }),
    cancel: async () => {},
  }),
});
