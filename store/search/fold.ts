/** Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic. Other scripts' marks are spelling. */
// eslint-disable-next-line no-misleading-character-class
const ACCENTS = /[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u00ad\u200b-\u200f]/g;
/** What Unicode does not take apart. */
const LETTERS: Record<string, string> = { ς: 'σ', ø: 'o', ł: 'l', đ: 'd', æ: 'ae', œ: 'oe', ß: 'ss', '’': "'" };
const UNSPLIT = new RegExp(`[${Object.keys(LETTERS).join('')}]`, 'g');

/** A text as a search compares it: without case, accents or width. */
export function fold(text: string): string {
  if (Buffer.byteLength(text) === text.length) return text.toLowerCase();
  const bare = text.normalize('NFKD').replace(ACCENTS, '').toUpperCase().toLowerCase();
  return bare.replace(UNSPLIT, (letter) => LETTERS[letter]!).normalize('NFC');
}

const SPACED = /[\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}\d]/u;

/**
 * Whether a folded text has a word that begins with `part`. Other scripts match anywhere, since Chinese, Japanese and
 * Thai have no spaces, and Hebrew and Arabic join articles to the front of a word.
 */
export function hasWord(text: string, part: string): boolean {
  const mustBegin = SPACED.test(part.charAt(0));
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1))
    if (!mustBegin || !SPACED.test(text.charAt(at - 1))) return true;
  return false;
}
