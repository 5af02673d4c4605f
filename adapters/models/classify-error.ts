import { isRecord } from '../../protocol/mcpl-fields.ts';
import type { ModelFailure } from '../../protocol/messages.ts';
import { hiding } from '../hide-secrets.ts';
import { parseJson, type JsonObject } from './json-object.ts';

const DETAIL_LENGTH = 500;

const anyOf = (...patterns: string[]) => new RegExp(patterns.join('|'), 'i');

/** A rate limit often mentions quota and billing too, so only words that mean "out of money" are here. */
const UNPAID = anyOf(
  'insufficient[_ ](quota|balance|credits|funds)',
  'billing_(error|hard_limit|not_active)',
  'credit balance is too low',
  'specified (workspace )?API usage limits',
);

/** These only save requests: an overflow in other words counts as `rejected`, and a compaction is tried for that too. */
const TOO_LONG = anyOf(
  '(prompt|input) is too long',
  'context[_ ]length[_ ]exceeded',
  'maximum (context|prompt) length',
  '(exceed|greater than|longer than).{0,40}context[_ ](window|size|length|limit)',
  'input token.{0,40}exceed',
  'reduce the length of the messages',
  // A local server may give these with a 500, which would be tried again unchanged for ever.
  'context[_ ](window|size|length|limit).{0,40}(exceed|overflow|is full)',
  '(prompt|input|context|sequence)( length)? (is )?too (long|large)',
  '(prompt|input|sequence) length.{0,40}(exceed|longer than)',
);

/** One request that is larger than a whole minute's allowance can never pass, however long it waits. */
const OVER_ALLOWANCE = /request too large for .{0,200}tokens per min/i;
const ABOUT_RATE = /rate[_ -]?limit|quota|per (sec|min|hour|day)/i;

/** An error that names a setting may still be about the prompt, as when the two together pass the window. */
const ABOUT_PROMPT = /\b(messages|tools|input|contents)[.[]\d|\b(prompt|inputs?|context)\W{1,2}(tokens|length|window)/i;

const ABOUT_SETTINGS = anyOf(
  '\\b(max_(completion_)?tokens|temperature|top_[pk]|budget_tokens|reasoning_effort|stream_options|tool_choice)\\b',
  '\\b(thinking\\.|anthropic-(beta|version))',
  "invalid 'tools'|\\btools: |extra inputs are not permitted|thinking is not supported|the effort parameter",
  '(unsupported|unknown|unrecognized)[_ ](parameter|value|request argument)',
  '(unknown|invalid)[_ ]model|not a valid model|model_not_found|model.{0,80}(not found|(does )?not exist)',
  'does not support (tools|function|thinking)|tool choice requires',
  'api[_ -]key|organization has been disabled',
);

/** Thrown before a request leaves, by the SDK or by `fetch`. */
const MISCONFIGURED = anyOf(
  'AI_(LoadAPIKey|LoadSetting|InvalidArgument|NoSuchModel)Error',
  'invalid header|ByteString|includes credentials|parse URL|MODULE_NOT_FOUND',
);

/** An error inside a stream has no HTTP status, only the type that goes with one. */
const STATUS_OF_TYPE = new Map<unknown, number>([
  ['invalid_request_error', 400],
  ['authentication_error', 401],
  ['permission_error', 403],
  ['not_found_error', 404],
  ['request_too_large', 413],
  ['rate_limit_error', 429],
  ['AI_UnsupportedFunctionalityError', 400],
  ['AI_InvalidPromptError', 400],
]);

/** Reads anything that a provider throws or streams as an error. */
export function classifyError(error: unknown, now: number, secrets: readonly string[]): ModelFailure {
  const outer: JsonObject = isRecord(error) ? error : { message: String(error) };
  const body = parseJson(textIn(outer.responseBody));
  const inner = isRecord(body) ? (isRecord(body.error) ? body.error : body) : outer;
  const httpStatus = typeof outer.statusCode === 'number' && outer.statusCode >= 300 ? outer.statusCode : undefined;
  const sources = [isRecord(body) && inner.message, outer.responseBody, wordsOf(outer)];
  // A router passes on the words of the provider behind it.
  const upstream = isRecord(inner.metadata) ? textIn(inner.metadata.raw) : '';
  const message = `${sources.map(textIn).find(Boolean) ?? 'No reason given.'}${upstream && `: ${upstream}`}`;
  const status = httpStatus ?? statusOf(inner);
  const kind = kindOf(status, [outer.name, inner.type, inner.code, inner.param, message].map(textIn).join(' '));

  const cause = isRecord(outer.cause) ? wordsOf(outer.cause) : '';
  const said = hiding(secrets)(message.includes(cause) ? message : `${message}: ${cause}`);
  const line = said.replace(/[\s\p{Cc}]+/gu, ' ').slice(0, DETAIL_LENGTH);
  const detail = httpStatus ? `HTTP ${httpStatus}: ${line}${hint(httpStatus, line)}` : line;
  const retryAfterMs = kind === 'transient' ? retryAfter(outer.responseHeaders, now) : undefined;
  const busy = kind === 'transient' && status === 429;
  return { kind, detail, ...(retryAfterMs !== undefined && { retryAfterMs }), ...(busy && { busy }) };
}

const textIn = (value: unknown) => (typeof value === 'string' ? value : '');

/**
 * When every address of a name refuses, as both of localhost's do, Node's error has no message and lists the attempts.
 */
const wordsOf = ({ message, errors }: JsonObject): string =>
  textIn(message) || (Array.isArray(errors) ? errors.filter(isRecord).map(wordsOf).join('; ') : '');

function hint(status: number, message: string): string {
  if (message.includes("'tools': array too long")) return ` (offer fewer with the agent's "allowedTools")`;
  return status === 404 ? ` (check the model's "id", and its "baseURL", which usually ends in /v1)` : '';
}

function statusOf({ code, type, name }: JsonObject): number | undefined {
  return /^[45]\d\d$/.test(String(code)) ? Number(code) : STATUS_OF_TYPE.get(type ?? name);
}

function kindOf(status: number | undefined, text: string): ModelFailure['kind'] {
  if (UNPAID.test(text)) return 'fatal';
  const isThrottled = status === 429 && ABOUT_RATE.test(text);
  if (OVER_ALLOWANCE.test(text) || (TOO_LONG.test(text) && !isThrottled)) return 'too-long';
  if (status === undefined) return MISCONFIGURED.test(text) ? 'fatal' : 'transient';
  if (status >= 500 || [408, 409, 429].includes(status)) return 'transient';
  if (![400, 413, 422].includes(status)) return 'fatal';
  return ABOUT_SETTINGS.test(text) && !ABOUT_PROMPT.test(text) ? 'fatal' : 'rejected';
}

function retryAfter(headers: unknown, now: number): number | undefined {
  if (!isRecord(headers)) return undefined;
  const number = (text: string) => (/^\d+(\.\d+)?$/.test(text) ? Number(text) : NaN);
  const after = textIn(headers['retry-after']);
  const date = /[a-z]{3}/i.test(after) ? Date.parse(after) : NaN;
  const ms = [number(textIn(headers['retry-after-ms'])), number(after) * 1000, date - now].find(Number.isFinite);
  return ms === undefined ? undefined : Math.max(0, Math.ceil(ms));
}
