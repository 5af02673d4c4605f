const MIB = 2 ** 20;

export const MAX_FRAME_BYTES = 64 * MIB;
export const FRAME_LIMIT = 'the frame is over the limit of 64 MiB';

/** One event's content. Ten of Discord's largest images come to 47 MiB, and the rest of a frame needs room too. */
export const MAX_CONTENT_BYTES = 60 * MIB;
export const CONTENT_LIMIT = 'the content is over the limit of 60 MiB';

export const MAX_BLOCKS = 1000;
export const BLOCKS_LIMIT = 'the content is over the limit of 1,000 blocks';

/** Ask this first: to read each of a frame's worth of tiny blocks takes seconds. */
export const hasTooManyBlocks = (content: unknown): boolean => Array.isArray(content) && content.length > MAX_BLOCKS;

export const MAX_DEPTH = 64;
export const DEPTH_LIMIT = 'the frame is over the limit of 64 levels of nesting';

/** Whether `value` nests more than `levels` objects and arrays. It descends no further, so any input is safe. */
export function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  for (const child of Array.isArray(value) ? value : Object.values(value)) {
    if (nestsDeeper(child, levels - 1)) return true;
  }
  return false;
}
