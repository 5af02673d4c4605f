/** Most providers' keys have this form, which covers the key of a model object that Sayso was never shown. */
const ANY_KEY = '\\bsk-[\\w*-]{8,}';
/** A shorter one, such as "on", is hidden only as a whole word. */
export const SHORT_SECRET = 4;

/** A header's credential may be repeated with or without its scheme. */
export const secretsIn = (headers: Record<string, string> = {}): string[] =>
  Object.values(headers).flatMap((value) => [value, value.replace(/^\S+ +/, '')]);

/** Returns a function that hides these secrets in a text, in each form in which someone might repeat them. */
export function hiding(secrets: readonly string[]): (text: string) => string {
  const forms = secrets
    // A key of many lines is logged line by line.
    .flatMap((secret) => [
      secret,
      ...secret
        .split('\n')
        .map((line) => line.trim())
        .filter((line) => line.length >= SHORT_SECRET),
    ])
    .filter((secret) => secret !== '')
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      new URLSearchParams({ '': secret }).toString().slice(1),
    ]);
  const literals = [...new Set(forms)]
    .sort((a, b) => b.length - a.length)
    .map((form) => {
      const literal = form.replace(/\W/g, '\\$&');
      return form.length < SHORT_SECRET ? `(?<!\\w)${literal}(?!\\w)` : literal;
    });
  const pattern = new RegExp([...literals, ANY_KEY].join('|'), 'g');
  return (text) => text.replace(pattern, '[hidden]');
}
