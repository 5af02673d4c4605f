import { UNSENT } from '../../machines/live-drafts.ts';
import { pythonName } from '../../machines/rules/scripts/python-name.ts';
import { meansSilence } from '../../machines/rules/speech/markers.ts';
import { SEND_TOOLS } from '../../machines/turn/calls.ts';
import type { IncidentCall, IncidentEvent, Recording } from '../../protocol/incident.ts';
import { asOffered, BUILT_IN_NAMES } from '../../protocol/tool-names.ts';
import { CHAT_TAG, Redactor } from '../redact.ts';
import { HOST_LINES } from './outcome.ts';

/** Names are masked between the marks that targets are written with, so `#ops~7` still names its channel and thread. */
const PART_OF_NAME = /[^\s#@/~:()]+/g;
const HEAD = /^([ \t]*>>>?[ \t]*)(\S*)((?:[ \t]+!(?=\s|$))?[ \t]*)(.*)$/s;
const NAMING_KEYS = ['channelId', 'serverId', 'threadId', 'destination', 'agent'];
const ACTIONS = ['list', 'read', 'resend', 'dismiss', 'add', 'cancel', 'start', 'end', 'run'];
const BUILT_IN_KEYS =
  `reason wake_in_seconds content seconds announce message setSpeechTarget backscroll action draftIds
  confirmDuplicate offset note in_seconds at cron id cadenceSeconds code background time_limit_ms script_id`.split(
    /\s+/,
  );

/**
 * Masks every line of text and every name, and keeps what the host decides by: envelopes, fences, `{{unsent}}` and
 * silence. `known` are the names in the config. They stay, since the incident is played against that config.
 */
export function redactRecording({ incident, outcome, leftOut }: Recording, known: string[]): Recording {
  const redactor = new Redactor();
  const kept = new Set(['dm', ...known.flatMap((name) => name.toLowerCase().match(PART_OF_NAME) ?? [])]);
  const name = (whole: string) =>
    whole.replace(PART_OF_NAME, (part) =>
      kept.has(part.toLowerCase()) ? part : redactor.pseudonym(part.toLowerCase()),
    );
  const maybeName = (whole: string | undefined) => whole && name(whole);

  const body = (words: string) =>
    words
      .split(UNSENT)
      .map((part) => part.replace(/\S(.*\S)?/s, (trimmed) => redactor.pseudonym(trimmed)))
      .join(UNSENT);
  function line(words: string, isSilent: boolean): string {
    const [, marker, target, gap, rest] = HEAD.exec(words) ?? [];
    if (!marker)
      return /^\s*(`{3,}|~{3,})/.exec(words)?.[0] ?? (isSilent && meansSilence(words) ? 'NO_REPLY' : body(words));
    return marker + (target === 'skip_reply' ? target : name(target!)) + gap! + body(rest!);
  }
  function text(words: string): string {
    const isSilent = meansSilence(words.trim());
    return words.replace(/[^\n]+/g, (each) => line(each, isSilent));
  }

  function tool(whole: string): string {
    if ([...BUILT_IN_NAMES, ...known].some((each) => asOffered(each) === asOffered(whole))) return whole;
    const server = known.find((each) => asOffered(whole).startsWith(asOffered(`${each}--`)));
    const own = whole.slice(server === undefined ? 0 : server.length + 2);
    const isKept = SEND_TOOLS.includes(own) || known.some((each) => asOffered(each) === asOffered(own));
    return whole.slice(0, whole.length - own.length) + (isKept ? own : redactor.pseudonym(asOffered(own)));
  }

  /** The host reads a script for the tools that could keep its round's prose back. */
  function script(code: string): string {
    const made = incident.events.flatMap((each) => ('tool' in each ? (each.made ?? []) : []));
    const named = made.map(({ call }) => call).filter((call) => code.includes(call) || code.includes(pythonName(call)));
    return [...new Set(named)].map((call) => `await tools[${JSON.stringify(tool(call))}]()`).join('\n') || 'pass';
  }

  function call({ call: called, input, flaw }: IncidentCall): IncidentCall {
    const isBuiltIn = BUILT_IN_NAMES.includes(called);
    const value = (given: unknown, key: string): unknown => {
      if (Array.isArray(given)) return given.map((each) => value(each, key));
      if (typeof given !== 'string') return typeof given === 'object' ? null : given;
      if (NAMING_KEYS.includes(key)) return name(given);
      if (key === 'code') return script(given);
      return (key === 'action' && ACTIONS.includes(given)) || incident.drafts?.includes(given) ? given : text(given);
    };
    // The host reads nothing in another tool's arguments but the place that they name.
    const entries = Object.entries(input).filter(
      ([key]) => NAMING_KEYS.includes(key) || (isBuiltIn && BUILT_IN_KEYS.includes(key)),
    );
    const masked = entries.map(([key, given]): [string, unknown] => [
      key,
      value(typeof given === 'number' && NAMING_KEYS.includes(key) ? String(given) : given, key),
    ]);
    return { call: tool(called), input: Object.fromEntries(masked), flaw };
  }

  function event(each: IncidentEvent): IncidentEvent {
    if ('round' in each) {
      return { ...each, round: each.round.map((part) => (typeof part === 'string' ? text(part) : call(part))) };
    }
    if ('tool' in each)
      return { ...each, tool: tool(each.tool), result: body(each.result), made: each.made?.map(call) };
    if ('to' in each) return { ...each, to: name(each.to) };
    if ('operator' in each) return each;
    const heard = each.heard.map(({ server, channel, thread, id, author, tags, text, push }) => ({
      server: name(server),
      channel: maybeName(channel),
      thread: maybeName(thread),
      id: maybeName(id),
      author: author && { id: name(author.id), name: body(author.name) },
      tags: tags.map((tag) => (CHAT_TAG.test(tag) ? tag : name(tag))),
      text: body(text),
      push,
    }));
    return { at: each.at, heard };
  }

  return {
    incident: {
      ...incident,
      agent: name(incident.agent),
      channels: incident.channels.map((channel) => ({
        ...channel,
        server: name(channel.server),
        id: name(channel.id),
        label: name(channel.label),
        rawId: maybeName(channel.rawId),
      })),
      events: incident.events.map(event),
    },
    outcome: {
      posted: outcome.posted.map((post) => ({
        to: name(post.to),
        text: Object.values(HOST_LINES).includes(post.text) ? post.text : text(post.text),
      })),
      called: outcome.called.map(tool),
    },
    leftOut,
  };
}
