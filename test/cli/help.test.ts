import { createProgram } from '../../cli/program.ts';

const below = (command, line) =>
  command.commands.flatMap((child) => [[`${line} ${child.name()}`, child], ...below(child, `${line} ${child.name()}`)]);

test.each(below(createProgram(), 'sayso'))('the help of %s has an example of it', (line, command) => {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  expect(help.split(/^Examples?:$/m)[1]).toContain(line);
});
