import { systemClock } from '../../adapters/clock.ts';
import { createModel } from '../../adapters/models/create-model.ts';
import { keyOf } from '../../adapters/models/vendors.ts';
import type { AgentConfig, ModelConfig } from '../../protocol/config.ts';
import { textPart, type ModelFailure, type ToolSpec } from '../../protocol/messages.ts';
import type { Finding } from '../../protocol/operator.ts';

/** A local model may have to be loaded first. */
const TIMEOUT_MS = 120_000;
/** Room to reason before the call. */
const OUTPUT_TOKENS = 4096;
const XML_FIX = '"toolMode": "xml" on the agent, or a model that has tools';

const PING: ToolSpec = {
  name: 'ping',
  description: 'Confirms that tools work.',
  inputSchema: { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] },
};

export type CallSettings = Pick<AgentConfig, 'toolMode' | 'providerOptions' | 'temperature' | 'maxOutputTokens'>;

/** Makes one small request with a tool, with the agent's settings and none of its words. Returns what works, or the problem. */
export async function callModel(config: ModelConfig, settings: CallSettings): Promise<string | Finding> {
  const { toolMode, providerOptions, temperature, maxOutputTokens = OUTPUT_TOKENS } = settings;
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const result = await createModel(config, { clock: systemClock, toolMode, providerOptions }).infer({
    system: 'This is a test of the connection.',
    messages: [{ role: 'user', content: [textPart('Call the tool ping with the word "hello". Write nothing else.')] }],
    tools: [PING],
    temperature,
    maxOutputTokens,
    signal,
  });
  if (!result.ok)
    return signal.aborted ? { problem: 'it did not answer within two minutes' } : explain(result.failure, config);

  const works = `${keyOf(config) ? 'key accepted' : 'no key needed'}, model id accepted`;
  if (result.content.some((part) => part.type === 'call' && part.name === PING.name && !part.flaw))
    return `${works}, tools work`;
  if (result.finish === 'length')
    return { problem: `${works}, but it reached its output limit before any call`, fix: 'a larger "maxOutputTokens"' };
  return {
    problem: `${works}, but it did not call the tool that it was asked to`,
    fix: toolMode === 'xml' ? 'a model that follows instructions better' : XML_FIX,
  };
}

/** Providers differ in the status that they give, so their words count too, and are always quoted. */
function explain({ detail, kind }: ModelFailure, { provider, id, baseURL }: ModelConfig): Finding {
  const status = Number(/^HTTP (\d+)/.exec(detail)?.[1]);
  const finding = (what: string, fix?: string) => ({ problem: `${what}: ${detail}`, fix });
  if (kind === 'transient')
    return finding(status ? 'it cannot answer for now' : 'it could not be reached, or broke off');
  if (status === 401 || /api[_ -]?key/i.test(detail)) return finding('its key was refused', 'a valid "apiKey"');
  if (/\btool|function.?call/i.test(detail)) return finding('it does not take tools', XML_FIX);
  if (status === 404 || /(unknown|invalid|not a valid|no such)[_ ]model|model.{0,80}not (found|exist)/i.test(detail)) {
    const chatOnly = provider === 'openai' && baseURL ? ', or "openai-compatible" for Chat Completions' : '';
    const fix = provider === 'ollama' ? `ollama pull ${id}` : `the right "id" and "baseURL"${chatOnly}`;
    return finding(`the model id "${id}" was not found there`, fix);
  }
  return finding('the request was refused');
}
