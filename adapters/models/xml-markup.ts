/** The tags of XML tool mode. Nothing else is markup, so code and comparisons in a value need no escaping. */
const NAMES = ['function_calls', 'function_call', 'function_results', 'function_result', 'invoke', 'parameter'];

/** What follows the `<`. Some models put a namespace before the name. */
const HEAD = `(/?)(?:[a-z]{1,16}:)?(${NAMES.join('|')})(?![\\w-])`;

/** Captures the slash, the name, the attributes and the `>`, which a malformed tag lacks. */
export const TAG = new RegExp(`<${HEAD}([^<>]*)(>?)`, 'gi');

/** An ending that more text could still turn into a tag. */
export const POSSIBLE_TAG = /<\/?[\w:]{0,40}$/;

const OPENING = new RegExp(`<(?=${HEAD})`, 'gi');
const ESCAPED_OPENING = new RegExp(`&lt;(?=${HEAD})`, 'gi');

export const escapeMarkup = (text: string): string => text.replace(OPENING, '&lt;');
export const unescapeMarkup = (text: string): string => text.replace(ESCAPED_OPENING, '<');

/** Removes a tag that the end of the text cut short inside its name. */
export function withoutCutTag(text: string): string {
  return text.replace(POSSIBLE_TAG, (ending) => {
    const start = ending.replace(/^<\/?(\w+:)?/, '').toLowerCase();
    return start && NAMES.some((name) => name.startsWith(start)) ? '' : ending;
  });
}
