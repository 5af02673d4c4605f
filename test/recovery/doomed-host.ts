/** A host in a process of its own, on a real store. Its model says two things, and then nothing until it is killed. */
import { createHost } from '../../index.ts';
import { call, ScriptedModel, stalled } from '../../testing/index.ts';

const [store, url] = process.argv.slice(2);
const model = new ScriptedModel().script(['One.', call('think')], ['Two.', call('think')], stalled());
const host = createHost({ store, mcpServers: url ? { chat: { url } } : {}, agents: { ada: { model } } });
try {
  await host.start();
  console.log('started');
  await model.requested(3);
  console.log('stalled');
} catch (error) {
  console.log(error.code);
}
