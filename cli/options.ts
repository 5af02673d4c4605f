import { InvalidArgumentError, Option } from 'commander';
import { PROVIDERS, type ModelConfig } from '../protocol/config.ts';

export interface ConfigFlag {
  config: string;
}

export const DEFAULT_CONFIG = 'sayso.json';

export const configOption = (): Option => new Option('-c, --config <file>', 'the config file').default(DEFAULT_CONFIG);

/** For `addHelpText('after', …)`. */
export const examples = (...lines: string[]): string =>
  `\nExample${lines.length > 1 ? 's' : ''}:\n${lines.map((line) => `  ${line}`).join('\n')}`;

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

/** An id may itself hold a slash, as `qwen/qwen3-32b` does. */
export function parseModel(text: string): ModelConfig {
  const [, name, id] = /^([^/]+)\/(.+)$/.exec(text) ?? [];
  const provider = PROVIDERS.find((known) => known === name);
  if (provider && id) return { provider, id };
  throw new InvalidArgumentError(`Write PROVIDER/ID, where the provider is one of ${PROVIDERS.join(', ')}.`);
}
