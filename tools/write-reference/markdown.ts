export const code = (text: string): string => `\`${text}\``;

export const codeList = (texts: string[]): string => texts.map(code).join(', ');

/** For text that was not written as Markdown. */
export const escaped = (text: string): string => text.replace(/[[*<]/g, '\\$&');

export const table = (headings: string[], rows: string[][]): string =>
  [headings, headings.map(() => '-'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');
