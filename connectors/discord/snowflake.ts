/** Discord's ids begin with the time at which they were made, so an id is also a point in time. */
const EPOCH = 1_420_070_400_000;

export const isSnowflake = (id: string): boolean => /^\d{1,20}$/.test(id);
export const timeOf = (id: string): number => Number(BigInt(id) >> 22n) + EPOCH;
/** The lowest id of that millisecond. */
export const snowflakeAt = (time: number): string => String(BigInt(Math.max(time - EPOCH, 0)) << 22n);
export const compare = (one: string, other: string): number => Number(BigInt(one) - BigInt(other));
export const latest = (ids: string[]): string => ids.reduce((one, other) => (compare(one, other) < 0 ? other : one));
