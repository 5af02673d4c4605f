import type { Command } from 'commander';
import { describeConversation, inline } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import type { ChatReader, Entry } from '../../protocol/search.ts';
import { configOption, examples, positiveInteger, type ConfigFlag } from '../options.ts';
import { print, printJson, warn } from '../output.ts';
import { withOperator } from '../with-operator.ts';

type Flags = ConfigFlag & { json?: true; limit: number };

/** A shell has taken the quotes off `from:"Dana Roy"`. One argument alone is a whole query. */
const queryOf = (args: string[]) =>
  args
    .map((arg) =>
      args.length > 1 && /\s/.test(arg) && !arg.includes('"') ? arg.replace(/^(\w+:)?(.*)$/s, '$1"$2"') : arg,
    )
    .join(' ');

function describeEntry({ kind, id, agent, seq, at, conversation, author, person, text, fate }: Entry): string {
  const where = conversation ? ` in ${describeConversation(conversation)}` : '';
  const who = kind === 'message' || kind === 'post' ? `${inline(author ?? person ?? 'someone')}: ` : '';
  return [
    `${new Date(at).toJSON()} ${kind} ${inline(id ?? 'with no id', 300)}${where}`,
    ...(text === undefined ? [] : [`  ${who}"${inline(text, 200)}"`]),
    `  ${fate} (${inline(agent, 300)}${seq === undefined ? '' : `, step ${seq}`})`,
  ].join('\n');
}

async function* matchesOf(reader: ChatReader, query: string, limit: number): AsyncGenerator<Entry> {
  let cursor: string | undefined;
  do {
    const page = await reader.search(query, { cursor, limit: Math.min(limit, 100) });
    yield* page.items;
    cursor = page.next;
  } while (cursor !== undefined);
}

async function explain(args: string[], { config, json, limit }: Flags): Promise<void> {
  const [{ why }, { describeMessage }] = await Promise.all([
    import('../../journal/why.ts'),
    import('../../journal/story/describe-message.ts'),
  ]);
  const query = queryOf(args);
  await withOperator(config, async (operator) => {
    const stories = args.length === 1 ? await why(operator, query) : [];
    if (stories.length > 0) return json ? printJson(stories) : print(stories.map(describeMessage).join('\n\n'));

    const entries: Entry[] = [];
    for await (const entry of matchesOf(operator, query, limit + 1)) {
      if (entries.length === limit) {
        warn(`These are the newest ${limit}. Narrow the search, or raise --limit.`);
        break;
      }
      if (!json) print(`${entries.length > 0 ? '\n' : ''}${describeEntry(entry)}`);
      entries.push(entry);
    }
    const [only] = entries;
    if (!only) {
      throw new Refused(
        `No agent's journal has a message with the id or the words ${JSON.stringify(query)}. It may have expired ` +
          '(see retentionDays), or never have reached an agent: `sayso doctor` checks the connectors.',
      );
    }
    if (json) return printJson(entries);
    if (entries.length > 1 || only.kind !== 'message' || only.id === null) return;
    for (const story of await why(operator, only.id))
      if (story.agent === only.agent && story.arrived.seq === only.seq) print(`\n${describeMessage(story)}`);
  });
}

export function register(program: Command): void {
  program
    .command('why')
    .summary('find a message, and tell what became of it')
    .description(
      "Given a message's id, tells its story: the gate, the turn, the route, and the fate of each segment. Given " +
        'anything else, lists the messages and posts that match, newest first, each with its fate.',
    )
    .argument('<query...>', 'any id, or words and "phrases", with from:, in:, agent:, on:, since: and until:')
    .option('--json', "print an array: of a message's stories, one for each agent that got it, or of the matches")
    .option('--limit <count>', 'list at most this many matches', positiveInteger, 20)
    .addOption(configOption())
    .addHelpText(
      'after',
      examples(
        'sayso why invoice from:dana in:billing on:yesterday',
        'sayso why refund since:2027-01-01 until:2027-01-31',
        'sayso why 1187420338',
        "sayso why '$kq3Zt'  # a Matrix id needs single quotes",
        'sayso why -- -42    # an id that starts with a dash',
      ),
    )
    .action(explain);
}
