import * as prompts from '@clack/prompts';
import { Refused } from '../../protocol/errors.ts';

/** Says what is wrong with an answer, if anything is. */
type Validate = (answer: string) => string | undefined;

async function answered<Answer>(asking: Promise<Answer | symbol>): Promise<Answer> {
  const answer = await asking;
  if (typeof answer === 'symbol') throw new Refused('Stopped. Nothing was written.');
  return answer;
}

const trimmed = (validate: Validate) => (answer?: string) => validate(answer?.trim() ?? '');

/** What `init` asks on a terminal. */
export const questions = {
  choose: <Value extends string>(message: string, labels: Record<Value, string>): Promise<Value> => {
    const options = Object.entries<string>(labels).map(([value, label]) => ({ value, label }));
    return answered<string>(prompts.select({ message, options })) as Promise<Value>;
  },

  text: async (message: string, validate: Validate, suggestion = ''): Promise<string> => {
    const check = trimmed((answer) => validate(answer || suggestion));
    const asking = prompts.text({ message, placeholder: suggestion, defaultValue: suggestion, validate: check });
    return (await answered<string>(asking)).trim() || suggestion;
  },

  /** It is not echoed. */
  secret: async (message: string, validate: Validate): Promise<string> => {
    const asking = prompts.password({ message, validate: trimmed(validate), clearOnError: true });
    return (await answered<string | undefined>(asking))?.trim() ?? '';
  },
};

export type Questions = typeof questions;
