import { createOpenAI } from '@ai-sdk/openai';
import { createTestHost } from '../../testing/index.ts';
import { anthropic } from './families/anthropic.ts';
import { deepseek, kimi, mistral, openrouter } from './families/chat-completions.ts';
import { gemini } from './families/gemini.ts';
import { ollama } from './families/ollama.ts';
import { openai } from './families/openai.ts';
import { strictEndpoint, SUMMARY } from './families/strict-endpoint.ts';
import { KEY } from './fixtures.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const configured = (provider, id) => (baseURL) => ({ provider, id, baseURL, apiKey: KEY });
const read = (page) => ({ name: 'chat--read', input: { page } });

let endpoint;
let running;
afterEach(async () => {
  await running.stop();
  await endpoint.close();
});

test.each([
  ['Claude', anthropic, configured('anthropic', 'claude-sonnet-4-6')],
  ['OpenAI', openai, configured('openai', 'gpt-5')],
  ['an OpenAI model object', openai, (baseURL) => createOpenAI({ baseURL, apiKey: KEY })('gpt-5')],
  ['Gemini', gemini, configured('google', 'gemini-3-flash')],
  ['OpenRouter', openrouter, configured('openrouter', 'vendor/model')],
  ['OpenRouter as openai-compatible', openrouter, configured('openai-compatible', 'vendor/model')],
  ['DeepSeek', deepseek, configured('openai-compatible', 'deepseek-v4-flash')],
  ['Kimi', kimi, configured('openai-compatible', 'kimi-k2')],
  ['Mistral', mistral, configured('openai-compatible', 'mistral-small')],
  ['Ollama', ollama, configured('ollama', 'qwen3')],
])(
  '%s has a conversation with tools, reasoning, an image, a silence, a restart and a compaction',
  async (_, family, modelAt) => {
    endpoint = await strictEndpoint(family);
    running = await createTestHost({
      agent: { model: modelAt(endpoint.baseURL), maxOutputTokens: 1000, apologies: false },
      room: { tools: { read: ({ page }) => `Page ${page}.` } },
    });
    const latest = () => endpoint.requests.at(-1);

    /** Resolves to what was posted. */
    async function turn(text, rounds, options) {
      const { room, idle } = running;
      const before = room.posts.length;
      endpoint.rounds.push(...rounds);
      await room.mention('general', text, options);
      await idle();
      expect(endpoint.complaints.filter((complaint) => !family.learnt?.includes(complaint))).toEqual([]);
      expect(endpoint.rounds).toEqual([]);
      return room.posts.slice(before).map((post) => post.text);
    }

    const withTools = [
      [{ think: 'Which page?' }, 'Let me look.', { think: 'Both.' }, read(1), read(2)],
      [{ think: '' }, read(3)],
      [{ think: 'Easy.' }, 'First.', 'Second.'],
    ];
    expect(await turn('Read it.', withTools)).toEqual(['Let me look.', 'First.\n\nSecond.']);
    expect(JSON.stringify(latest())).toMatch(/Page 1.*Page 2.*Page 3/);

    const attachments = [{ type: 'image', mimeType: 'image/png', data: PNG }];
    expect(await turn('And this?', [[{ think: '' }, 'A dot.']], { attachments })).toEqual(['A dot.']);
    expect(family.images(latest())).toEqual([PNG]);

    expect(await turn('Thanks.', [[{ think: 'Nothing to add.' }, { name: 'skip_reply', input: {} }]])).toEqual([]);
    expect(await turn('Hello?', [['Here.']])).toEqual(['Here.']);
    expect(endpoint.complaints).toEqual(family.learnt ?? []);

    await running.restart();
    const earlier = [...endpoint.issued];
    expect(await turn('Still there?', [[{ think: 'Yes.' }, 'Still here.']])).toEqual(['Still here.']);
    expect(family.turns(latest()).filter((each) => !family.isFiller?.(each))).toEqual(earlier);

    for (let page = 10; endpoint.overflows === 0; page++) {
      const rounds = [
        [{ think: 'Look.' }, read(page)],
        [{ think: 'Done.' }, `Read ${page}.`],
      ];
      expect(await turn('A long message. '.repeat(500), rounds)).toEqual([`Read ${page}.`]);
      expect(page).toBeLessThan(20);
    }
    expect(running.traced('context:compacted')).not.toEqual([]);
    expect(await turn('And now?', [[{ think: '' }, 'Fine.']])).toEqual(['Fine.']);
    expect(JSON.stringify(latest())).toContain(SUMMARY);
  },
);
