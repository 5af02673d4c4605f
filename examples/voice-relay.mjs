// Voices what an agent has posted, and nothing that it kept back. Run: node voice-relay.mjs
import { call, createTestHost } from 'sayso/testing';

// Put your text-to-speech here.
const speak = (channelId, text) => console.log(`[${channelId}] ${text.trim()}`);
const hush = (channelId) => console.log(`[${channelId}] (end of utterance)`);

/** Not `inference:tokens`: those come before it is known whether the words are private. */
function relayVoice(host) {
  return host.traces$.subscribe((trace) => {
    if (trace.type === 'inference:published') speak(trace.channelId, trace.text);
    if (trace.type === 'inference:published_complete') hush(trace.channelId);
  });
}

// A host from `createHost` is relayed in just the same way.
const { host, room, model, idle, stop } = await createTestHost({ room: { channels: [{ id: 'stage' }] } });
relayVoice(host);

model.script(['Let me think.', call('think')], 'We open at nine.');
await room.mention('stage', 'When do we open?');
await idle();

model.script(['That was not meant for me.', call('skip_reply')]);
await room.mention('stage', 'Tomas, could you get the lights?');
await idle();

await stop();
