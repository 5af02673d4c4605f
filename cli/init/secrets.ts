import { ConfigError } from '../../protocol/errors.ts';
import { print } from '../output.ts';
import type { Questions } from './questions.ts';

/** Gathers the secrets that a config will name, from the environment, the `.env`, or the person at the terminal. */
export class Secrets {
  /** To be added to the `.env`. */
  readonly toKeep = new Map<string, string>();
  /** The steps that are left to the user. */
  readonly toSet: string[] = [];

  constructor(
    private readonly file: string,
    private readonly inFile: Record<string, string>,
    private readonly options: { ask?: Questions; savesEnvironment: boolean },
  ) {}

  /** The value that a command would find now. */
  given(name: string): string {
    return process.env[name]?.trim() || (this.inFile[name]?.trim() ?? '');
  }

  /** Empty if there is none, for now. `mistakeIn` must not quote the value. */
  async get(
    name: string,
    what: string,
    { mistakeIn, isOptional }: { mistakeIn: (value: string) => string | undefined; isOptional?: boolean },
  ): Promise<string> {
    const { file, options } = this;
    const { ask, savesEnvironment } = options;
    const [given, inFile] = [this.given(name), this.inFile[name]?.trim()];
    if (given) {
      const mistake = (ask || savesEnvironment) && mistakeIn(given);
      if (mistake) throw new ConfigError(`${name}: ${mistake}`);
      if (savesEnvironment && inFile && inFile !== given)
        throw new ConfigError(`${file} has another ${name} than the environment. Remove one. Nothing was written.`);
      if (savesEnvironment && !inFile) this.toKeep.set(name, given);
      if (ask) print(`${name} is set ${given === inFile ? `in ${file}` : 'in the environment'}, and is used.`);
      return given;
    }
    const question = `Paste ${what}, or press Enter ${isOptional ? 'if there is none' : 'to set it later'}`;
    const typed = (await ask?.secret(question, (answer) => (answer ? mistakeIn(answer) : undefined))) ?? '';
    if (typed) this.toKeep.set(name, typed);
    else if (!isOptional) {
      if (savesEnvironment && !ask) throw new ConfigError(`--save-secrets needs ${what} in ${name}, which is not set.`);
      this.toSet.push(`Set ${name} to ${what}, in the environment or in ${file}.`);
    }
    return typed;
  }
}
