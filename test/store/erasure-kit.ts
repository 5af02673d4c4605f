export const entriesWith = async ({ db }, pattern) =>
  (await db.iterator().all()).filter((entry) => pattern.test(entry.join()));

export async function exchange(t, channel, text, rounds, options = {}) {
  t.model.script(...[rounds].flat());
  await t.mention(channel, text, options);
}
