/** A person is written `server/id`: ids are unique only within a server, and display names nowhere. */
export const personOf = (serverId: string, id: string): string => `${serverId}/${id}`;

/** A server may give no author's id, and format 1 kept none. */
export const hasId = (person: string | undefined): person is string => person !== undefined && !person.endsWith('/');

/** Whoever speaks on a local surface. It holds no slash, so no server's user can be it. */
export const OPERATOR = 'operator';

export const union = (...lists: (readonly string[] | undefined)[]): string[] => [
  ...new Set(lists.flatMap((list) => list ?? [])),
];

/** The command that lets someone in. An id is a stranger's own text, so it is quoted for a shell. */
export function allowCommand(person: string): string {
  const word = /^\w[\w@:./=+-]*$/.test(person) ? person : `'${person.replaceAll("'", `'\\''`)}'`;
  return `sayso allow ${word}`;
}
