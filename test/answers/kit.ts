export const MINUTE = 60_000;
export const DELAYED = 'One moment, please.';
export const FAILED = 'I give up.';
export const apologies = { delayed: DELAYED, failed: FAILED };

export const waiting = async ({ host }) =>
  (await host.status()).waiting.map(({ messageId, cause }) => `${messageId} ${cause}`);
export const outcomes = (t) => t.traced('question:ended').map(({ messageId, outcome }) => `${messageId} ${outcome}`);
