import { InvalidArgumentError, Option } from 'commander';

export interface ConfigFlag {
  config: string;
}

export const configOption = (): Option => new Option('-c, --config <file>', 'the config file').default('sayso.json');

/** For `addHelpText('after', …)`. */
export const examples = (...lines: string[]): string =>
  `\nExample${lines.length > 1 ? 's' : ''}:\n${lines.map((line) => `  ${line}`).join('\n')}`;

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}
