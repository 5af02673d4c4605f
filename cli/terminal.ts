import { clearScreenDown, createInterface, cursorTo, moveCursor, type Interface } from 'node:readline';
import { messageOf } from '../protocol/errors.ts';
import { print, table, terminalSafe, warn } from './output.ts';

export const onTerminal = (): boolean => process.stdin.isTTY && process.stdout.isTTY;

/** What is typed at a prompt: `/name argument` is a command, and any other line is said. */
export interface Dialogue {
  prompt(): string;
  say(text: string): unknown;
  commands: Record<string, { argument?: string; help: string; run(argument: string): unknown }>;
  /** Ctrl-D. */
  ended(): void;
}

/** Output, and on request a prompt that stays below it with what has been typed so far. */
export class Terminal {
  #input?: Interface;

  constructor(private readonly printLine: (text: string) => void = print) {}

  print(text: string): void {
    this.#abovePrompt(() => this.printLine(text));
  }

  warn(text: string): void {
    this.#abovePrompt(() => warn(text));
  }

  converse(dialogue: Dialogue): void {
    const input = (this.#input = createInterface({ input: process.stdin, output: process.stdout }));
    const prompt = () => {
      input.setPrompt(terminalSafe(`${dialogue.prompt()}> `));
      if (this.#input) input.prompt(true);
    };
    input.on('line', (line) => {
      this.#obey(dialogue, line.trim()).catch((error: unknown) => this.warn(messageOf(error)));
      prompt();
    });
    // While the prompt is up, Ctrl-C is a key and not a signal.
    input.on('SIGINT', interrupt);
    input.on('close', () => {
      if (!this.#input) return;
      this.close();
      dialogue.ended();
    });
    prompt();
  }

  /** Takes the prompt away. Output goes on. */
  close(): void {
    const input = this.#input;
    this.#erasePrompt();
    this.#input = undefined;
    input?.close();
  }

  async #obey(dialogue: Dialogue, line: string): Promise<unknown> {
    const [, name, argument = ''] = /^\/(\w+)(?:\s+(.*))?$/.exec(line) ?? [];
    if (name === undefined) return line && (await dialogue.say(line));

    const commands = new Map(Object.entries(dialogue.commands)).set('quit', { help: 'stop', run: interrupt });
    if (commands.has(name)) return commands.get(name)!.run(argument);
    if (name !== 'help') this.warn(`There is no command /${name}, and nothing was sent.`);
    this.print(table([...commands].map(([name, { argument = '', help }]) => [`  /${name} ${argument}`, help])));
  }

  #abovePrompt(write: () => void): void {
    const rows = this.#erasePrompt();
    write();
    // Readline redraws from as many rows up as the input took before.
    if (rows > 0) process.stdout.write('\n'.repeat(rows));
    this.#input?.prompt(true);
  }

  #erasePrompt(): number {
    if (!this.#input) return 0;
    const { rows } = this.#input.getCursorPos();
    moveCursor(process.stdout, 0, -rows);
    cursorTo(process.stdout, 0);
    clearScreenDown(process.stdout);
    return rows;
  }
}

/** Stops the command as Ctrl-C does. */
export const interrupt = (): void => void process.emit('SIGINT');
