import type { Notice } from '../protocol/records.ts';

const MAX_LISTED = 30;

/** `sent` is what went out in the turns that the model no longer sees, oldest first. */
export function undoNotice(sent: string[]): Notice {
  const more = sent.length > MAX_LISTED ? `, and ${sent.length - MAX_LISTED} more before that` : '';
  const already =
    sent.length > 0
      ? `In them you had sent: ${sent.slice(-MAX_LISTED).join('; ')}${more}. That has not been taken back.`
      : 'You had sent nothing in them.';
  return {
    tag: 'undo',
    text: `The operator has undone some of your turns, and you no longer see them. ${already} Whatever your tools did in them stays done.`,
  };
}
