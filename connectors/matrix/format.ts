import { markdownReader } from '../kit/markdown.ts';
import type { Post } from '../kit/platform.ts';
import type { Fields } from '../kit/rpc.ts';

/** Marks a message as a program's (MSC3955). `m.notice` would too, but notifies nobody, not even the one who asked. */
export const AUTOMATED = 'org.matrix.msc1767.automated';

/** An event has 65,536 bytes, of which the homeserver needs some for ids, hashes and signatures. */
const MAX_CONTENT_BYTES = 62_000;
/** JSON takes six bytes at most for a UTF-16 unit, so a text of this length always fits without its HTML. */
export const MAX_LENGTH = 10_000;

// Matrix shows only images that have been uploaded, so one by URL stays a link.
const markdown = markdownReader({ breaks: true }).disable('image');

type Position = Pick<Post, 'threadId' | 'replyTo'>;

/** What every message has. Its `m.mentions` is empty, so no name or `@room` in it pings anyone. */
function common({ threadId, replyTo }: Position): Fields {
  const above = replyTo ?? threadId;
  const thread = threadId !== null && { rel_type: 'm.thread', event_id: threadId, is_falling_back: !replyTo };
  return {
    'm.mentions': {},
    [AUTOMATED]: true,
    ...(above !== null && { 'm.relates_to': { ...thread, 'm.in_reply_to': { event_id: above } } }),
  };
}

export function formatText(text: string, position: Position): Fields {
  const plain = { msgtype: 'm.text', body: text, ...common(position) };
  const html = markdown.render(text).trim();
  if (html === `<p>${markdown.utils.escapeHtml(text).replaceAll('\n', '<br>\n')}</p>`) return plain;
  const formatted = { ...plain, format: 'org.matrix.custom.html', formatted_body: html };
  return Buffer.byteLength(JSON.stringify(formatted)) <= MAX_CONTENT_BYTES ? formatted : plain;
}

/** `url` is where the file has been uploaded to. */
export function formatFile({ name, mimeType, bytes }: NonNullable<Post['file']>, url: string, position: Position) {
  const [kind = 'file'] = /^(?:image|audio|video)(?=\/)/.exec(mimeType) ?? [];
  const info = { mimetype: mimeType, size: bytes.length };
  return { msgtype: `m.${kind}`, body: name, filename: name, url, info, ...common(position) };
}
