const HOUR_MS = 3_600_000;

/** A message older than this is shown with its age. */
export const STALE_MS = HOUR_MS;

export function describeAge(ms: number): string {
  const hours = Math.floor(ms / HOUR_MS);
  return hours < 48 ? `${hours} ${hours === 1 ? 'hour' : 'hours'} ago` : `${Math.floor(hours / 24)} days ago`;
}

/** Writes the `[time]` notice of a turn, in a zone or else in the machine's. */
export function timeNotices(timeZone: string | undefined): (at: number) => string {
  let format: Intl.DateTimeFormat | undefined;
  let last = { minute: NaN, text: '' };
  return (at) => {
    const minute = Math.floor(at / 60_000);
    if (minute === last.minute) return last.text;
    const [long, digits] = ['long', '2-digit'] as const;
    format ??= new Intl.DateTimeFormat('en', {
      timeZone,
      weekday: long,
      year: 'numeric',
      month: digits,
      day: digits,
      hour: digits,
      minute: digits,
      hourCycle: 'h23',
      timeZoneName: 'longOffset',
    });
    const now = Object.fromEntries(format.formatToParts(at).map(({ type, value }) => [type, value]));
    const zone = `${format.resolvedOptions().timeZone}, ${now.timeZoneName!.replace('GMT', 'UTC')}`;
    last = {
      minute,
      text: `[time] ${now.weekday} ${now.year}-${now.month}-${now.day} ${now.hour}:${now.minute} (${zone})`,
    };
    return last.text;
  };
}
