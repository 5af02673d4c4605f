// From a missing reply to a regression test. Run: node --test missing-reply.test.mjs
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { describeMessage, why } from 'sayso';
import { call, createTestHost } from 'sayso/testing';

const resident = { forks: false }; // a fork could not write to another channel
const askOps = call('chat--send_message', { channelId: 'ops', content: 'Is the deploy done?' });

test('the incident: after a send, the answer to the asker is drafted, and a follow-up does not mend it', async () => {
  const { host, room, model, idle, stop } = await createTestHost({ agent: resident });
  model.script(askOps, 'I have asked in #ops.', call('skip_reply')); // the model takes itself to have answered
  const { messageId } = await room.mention('general', 'Is the deploy done?');
  await idle();

  assert.deepEqual(room.lines, ['ops: Is the deploy done?']);
  const [story] = await why(host, messageId);
  assert.match(describeMessage(story), /drafted \(explicit-send\)/); // what `sayso why` prints
  await stop();
});

test('the fix: in explicit mode, an envelope reaches the asker', async () => {
  const { room, model, idle, stop } = await createTestHost({ agent: { ...resident, proseRouting: 'explicit' } });
  model.script(askOps, '>>#general I have asked in #ops.');
  await room.mention('general', 'Is the deploy done?');
  await idle();

  assert.deepEqual(room.lines, ['ops: Is the deploy done?', 'general: I have asked in #ops.']);
  await stop();
});
