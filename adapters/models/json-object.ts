export type JsonObject = Record<string, unknown>;

/** The value of some JSON, or `undefined` when it does not parse. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
