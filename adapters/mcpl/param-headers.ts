import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import { MAX_DEPTH } from '../../protocol/mcpl-limits.ts';

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
/** Printable ASCII with no space at either end, which does not look encoded. */
const PLAIN_VALUE = /^(?!=\?base64\?.*\?=$)[!-~](?:[ -~]*[!-~])?$/;

const encode = (value: string) =>
  PLAIN_VALUE.test(value) ? value : `=?base64?${Buffer.from(value).toString('base64')}?=`;

/**
 * A stateless server on HTTP refuses a call unless the arguments that its tool's schema marks with `x-mcp-header` are
 * repeated as headers. The SDK does that only inside its own client, which cannot speak MCPL.
 */
export function paramHeaders(schema: unknown, input: unknown, depth = 0): [name: string, value: string][] {
  if (depth > MAX_DEPTH) return [];
  return Object.entries(fieldsOf(fieldsOf(schema).properties)).flatMap(([key, property]): [string, string][] => {
    const value = fieldsOf(input)[key];
    const name = fieldsOf(property)['x-mcp-header'];
    if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') {
      return paramHeaders(property, value, depth + 1);
    }
    return typeof name === 'string' && HEADER_NAME.test(name) ? [[`Mcp-Param-${name}`, encode(String(value))]] : [];
  });
}
