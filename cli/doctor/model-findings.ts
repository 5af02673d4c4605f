import { keyVariable, lacksKey } from '../../adapters/models/vendors.ts';
import type { ModelConfig } from '../../protocol/config.ts';
import type { Finding } from '../../protocol/operator.ts';

/** The SDKs add the endpoint's own path to `baseURL`. */
const ENDPOINT = /\/(chat\/completions|messages|responses|(?<=\/api\/)chat)\/?$/;

/** What can be known to be wrong without calling the provider. No finding quotes a key or a URL. */
export function modelFindings(model: ModelConfig): Finding[] {
  const findings: Finding[] = [];
  if (lacksKey(model)) {
    const variable = keyVariable(model.provider);
    findings.push({
      problem: model.baseURL
        ? 'it has a "baseURL" and no "apiKey"'
        : `it has no key, and ${variable} is unset or empty`,
      fix: `"apiKey": "\${${variable}}", with that variable set`,
    });
  }
  if (/[^\x21-\x7e]/.test(model.apiKey?.trim() ?? '')) {
    findings.push({
      problem: 'its key holds a space or a character that no key has, so it was probably pasted wrongly',
    });
  }
  const endpoint = model.baseURL && ENDPOINT.exec(new URL(model.baseURL).pathname)?.[0];
  if (endpoint) {
    findings.push({
      problem: 'its "baseURL" ends in the path of one endpoint, which each request adds by itself',
      fix: `take "${endpoint}" off the end of "baseURL"`,
    });
  }
  return findings;
}
