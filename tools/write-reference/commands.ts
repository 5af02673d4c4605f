import type { Command } from 'commander';
import { createProgram } from '../../cli/program.ts';
import { code, codeList, table } from './markdown.ts';

/** The page tells of this once, since nearly every command has it. */
const COMMON_OPTION = '--config';

/** A row for each command that can be run, in the order of `--help`. */
function rowsOf(parent: Command, path: string[]): string[][] {
  return parent.commands.flatMap((command) => {
    const words = [...path, command.name()];
    if (command.commands.length > 0) return rowsOf(command, words);
    const operands = command.registeredArguments.map((each) =>
      each.required ? `<${each.name()}>` : `[${each.name()}]`,
    );
    const options = command.options.map(({ long }) => long!).filter((long) => long !== COMMON_OPTION);
    const summary = command.summary() || command.description();
    return [[code([...words, ...operands].join(' ')), summary[0]!.toUpperCase() + summary.slice(1), codeList(options)]];
  });
}

export const commandTables = () => ({
  commands: table(['Command', 'Use it to', 'Options'], rowsOf(createProgram(), [])),
});
