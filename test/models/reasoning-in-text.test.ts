import { inferWhole } from '../../actors/agent/finish-reply.ts';
import { speechOf } from '../../actors/agent/speech-of.ts';
import { withXmlTools } from '../../adapters/models/xml-tools.ts';
import { TRUNCATION_MARK } from '../../prompt/notices.ts';
import { NO_USAGE, textPart } from '../../protocol/messages.ts';

const tools = [{ name: 'note', description: '', inputSchema: { type: 'object' } }];
const call = (value) =>
  `<function_calls><invoke name="note"><parameter name="text">${value}</parameter></invoke></function_calls>`;

/** The speech and the calls' inputs of a round whose responses all stop at the token limit, but for the last. */
async function roundOf(responses, wrap = (model) => model) {
  const left = [...responses];
  const infer = async () => {
    const content = [textPart(left.shift())];
    return { ok: true, content, usage: NO_USAGE, finish: left.length > 0 ? 'length' : 'stop' };
  };
  const { result } = await inferWhole(wrap({ id: 'm', infer }), { system: '', messages: [], tools });
  const { runs } = speechOf(result.content, tools, () => []);
  return runs.map((run) => (typeof run === 'string' ? run.trim() : run.input)).filter(Boolean);
}

test.each([
  [['<think>a</think>```\nconst ', '<think>SECRET</think>\n\nx;\n```'], '```\nconst x;\n```'],
  [['a</think>One, ', 'SECRET\n</think>\n\ntwo.'], 'One, two.'],
  [['a</think>One, ', 'SECRET', 'SECRET</think>two.'], 'One, two.'],
  [['<think>SECRET', '<think>SECRET</think>One.'], 'One.'],
  [['SECRET', 'SECRET</think>One.'], 'One.'],
  [['<think>a</think>One', '<think>SECRET', '<think>SECRET</think>'], `One${TRUNCATION_MARK}`],
])('the parts %j are joined without their reasoning', async (responses, speech) => {
  expect(await roundOf(responses)).toEqual([speech]);
});

test.each([
  ['SECRET: no <invoke> is needed.\n</think>\nHello.', ['Hello.']],
  ['<think>No <function_calls> block is needed.</think>Hello.', ['Hello.']],
  [`<think>Like so: ${call('draft')}</think>${call('real')}`, [{ text: 'real' }]],
  [`<think>SECRET ${call('real')}`, [{ text: 'real' }]],
  [`Hello.${call('a </think> b')}`, ['Hello.', { text: 'a </think> b' }]],
])('in XML mode, markup in reasoning is no call: %j', async (response, runs) => {
  expect(await roundOf([response], (model) => withXmlTools(model, { now: () => 0 }))).toEqual(runs);
});
