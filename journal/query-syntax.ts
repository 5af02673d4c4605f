/** How a search is written. The page loads this too, so it imports nothing. */

/** A filter's name, and then a quoted or a bare value. Any other word with a colon is a term, since ids have them. */
export const TOKEN = /(?:(from|in|agent|on|since|until):)?(?:["“”]([^"“”]*)["“”]?|(\S+))/gi;
const DATE = /^(\d{4})-(\d\d)-(\d\d)(?:T(\d\d:\d\d)(:\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/i;
const SECOND_MS = 1000;

/** A day is local, and need not have 24 hours. A time stands for its minute, or its second. */
export function spanOf(value: string, now: number): [start: number, end: number] | undefined {
  const today = new Date(now);
  const back = ['today', 'yesterday'].indexOf(value.toLowerCase());
  const [, year, month, date, time, seconds] = DATE.exec(value) ?? [];
  const [y, m, d] =
    back >= 0
      ? [today.getFullYear(), today.getMonth(), today.getDate() - back]
      : [Number(year), Number(month) - 1, Number(date)];
  const start = time ? Date.parse(value.toUpperCase()) : new Date(y, m, d).getTime();
  if (Number.isNaN(start) || (back < 0 && new Date(y, m, d).getMonth() !== m)) return undefined;
  return [start, time ? start + (seconds ? 1 : 60) * SECOND_MS : new Date(y, m, d + 1).getTime()];
}

/** The same search with its local days and times in UTC, so that it means the same to a host in another zone. */
export const inUtc = (query: string, now: number): string =>
  query.replace(TOKEN, (token, name: string | undefined, quoted: string | undefined, bare: string | undefined) => {
    const filter = name?.toLowerCase() ?? '';
    const span = ['on', 'since', 'until'].includes(filter) && spanOf(quoted ?? bare!, now);
    if (!span) return token;
    const since = `since:${new Date(span[0]).toISOString()}`;
    const until = `until:${new Date(span[1] - SECOND_MS).toISOString()}`;
    return `${filter === 'until' ? '' : since} ${filter === 'since' ? '' : until} `;
  });
