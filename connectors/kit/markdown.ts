import MarkdownIt from 'markdown-it';

/**
 * Reads the model's Markdown, in which HTML is plain text. A bare address is a link that is kept as it is written: its
 * underscores are no emphasis, and its %20 is no space.
 */
export function markdownReader({ breaks = false } = {}) {
  const markdown = new MarkdownIt({ html: false, linkify: true, breaks });
  markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
  markdown.normalizeLinkText = (address) => address;
  return markdown;
}
