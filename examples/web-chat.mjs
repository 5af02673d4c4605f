// A web page that shows an answer as it is written. Run: node web-chat.mjs, and open the address that it prints.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createHost } from 'sayso';
import { ScriptedModel } from 'sayso/testing';

// A stand-in for { provider: 'anthropic', id: '…' }.
const model = new ScriptedModel();
const host = createHost({ store: './data/web-chat', agents: { ada: { model, system: 'You are Ada.' } } });
await host.start();

const PAGE = `<!doctype html>
<meta charset="utf-8"><title>Ada</title>
<div id="said"></div><p id="writing" style="opacity: .6"></p>
<form><input name="text" aria-label="Message" required> <button>Ask</button></form>
<script type="module">
  const chat = crypto.randomUUID();
  const [said, writing, form] = ['#said', '#writing', 'form'].map((name) => document.querySelector(name));
  const show = (text) => said.append(Object.assign(document.createElement('p'), { textContent: text }));
  form.onsubmit = async (submit) => {
    submit.preventDefault();
    const text = form.text.value;
    form.reset();
    show('You: ' + text);
    const headers = { 'content-type': 'application/json' };
    const { body } = await fetch('/ask', { method: 'POST', headers, body: JSON.stringify({ chat, text }) });
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = '', chunk; !(chunk = await reader.read()).done; ) {
      const lines = (rest + chunk.value).split('\\n');
      rest = lines.pop();
      for (const event of lines.map((line) => JSON.parse(line))) {
        if (event.type === 'tokens') writing.textContent += event.text;
        if (event.type === 'text' || event.type === 'discard') writing.textContent = '';
        if (event.type === 'text' || event.type === 'error') show('Ada: ' + event.text);
      }
    }
  };
</script>`;

const server = createServer(async (request, response) => {
  // Another site's page cannot send this content type.
  if (request.headers['content-type'] !== 'application/json')
    return response.writeHead(200, { 'content-type': 'text/html' }).end(PAGE);

  const left = new AbortController();
  response.on('close', () => left.abort());
  const send = (event) => response.write(`${JSON.stringify(event)}\n`);
  response.writeHead(200, { 'content-type': 'application/x-ndjson' });
  try {
    const { chat, text } = await json(request);
    model.script('This answer was streamed to your page, a word at a time.');
    // A real site takes these two from its own sign-in.
    const asker = { surface: `web-${chat}`, person: { id: `web/${chat}` } };
    for await (const event of host.stream('ada', text, { ...asker, tokens: true, signal: left.signal })) send(event);
  } catch (error) {
    console.error(error.message);
    send({ type: 'error', text: 'Sorry, that did not work.' });
  }
  response.end();
});
await once(server.listen(0, '127.0.0.1'), 'listening');
console.log(`http://127.0.0.1:${server.address().port}/`);

await once(process, 'SIGINT');
server.close().closeAllConnections();
await host.stop();
