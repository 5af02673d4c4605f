export const DANA = { author: { id: 'u7', name: 'Dana Roy' } };
export const DAY = 86_400_000;

export async function ask(t, channel, text, rounds, options = {}) {
  t.model.script(...[rounds].flat());
  await t.room.mention(channel, text, options);
  await t.idle();
}

/** Every item of a paged call. */
export async function all(read, limit = 50) {
  const items = [];
  let cursor;
  do {
    const page = await read({ cursor, limit });
    expect(page.items.length).toBeLessThanOrEqual(limit);
    items.push(...page.items);
    cursor = page.next;
  } while (cursor !== undefined);
  return items;
}

export const found = (reader, query, limit?) => all((page) => reader.search(query, page), limit);
export const texts = async (reader, query, limit?) => (await found(reader, query, limit)).map(({ text }) => text);

/** Enough overheard messages to close a block of the index. */
export async function flood(t, channel, count = 2100) {
  for (let from = 0; from < count; from += 300)
    await Promise.all(Array.from({ length: 300 }, (_, at) => t.room.say(channel, `Chatter ${from + at}`)));
}
