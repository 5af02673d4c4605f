/** Whether `text` fits `pattern`, in which `*` stands for anything. Linear, whatever a connector sends. */
export function fits(pattern: string, text: string): boolean {
  const [head = '', ...rest] = pattern.split('*');
  const tail = rest.pop();
  if (tail === undefined) return pattern === text;
  let at = text.startsWith(head) ? head.length : -1;
  for (const piece of rest) {
    const found = at < 0 ? -1 : text.indexOf(piece, at);
    at = found < 0 ? -1 : found + piece.length;
  }
  return at >= 0 && text.length - at >= tail.length && text.endsWith(tail);
}
