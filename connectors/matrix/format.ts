import MarkdownIt from 'markdown-it';
import type { Fields } from '../kit/rpc.ts';

/** Marks a message as a program's (MSC3955). `m.notice` would too, but notifies nobody, not even the one who asked. */
export const AUTOMATED = 'org.matrix.msc1767.automated';

// Matrix shows only images that have been uploaded, so one by URL stays a link.
const markdown = new MarkdownIt({ html: false, breaks: true }).disable('image');

/** The content of a message. Its `m.mentions` is empty, so no name or `@room` in the text pings anyone. */
export function formatMessage(text: string, threadId: string | null): Fields {
  const html = markdown.render(text).trim();
  const isPlain = html === `<p>${markdown.utils.escapeHtml(text).replaceAll('\n', '<br>\n')}</p>`;
  return {
    msgtype: 'm.text',
    body: text,
    ...(!isPlain && { format: 'org.matrix.custom.html', formatted_body: html }),
    'm.mentions': {},
    [AUTOMATED]: true,
    ...(threadId !== null && {
      'm.relates_to': {
        rel_type: 'm.thread',
        event_id: threadId,
        is_falling_back: true,
        'm.in_reply_to': { event_id: threadId },
      },
    }),
  };
}
