import type { Command } from 'commander';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Host, HostOptions, Reloaded } from '../../index.ts';
import { messageOf, Refused } from '../../protocol/errors.ts';
import { abortConsole, CONSOLE } from '../abort-console.ts';
import { describeFinding } from '../describe-finding.ts';
import { describeStrangers } from '../describe-strangers.ts';
import { hasTerminal } from '../has-terminal.ts';
import { LiveLog } from '../live-log.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { onTerminal, Terminal, type Dialogue } from '../terminal.ts';
import { untilStopped } from '../until-stopped.ts';

/** Connectors register their channels after the handshake, and until then would seem to have none. */
const REGISTRATION_MS = 2000;

/** The end of a stop's time, which is kept for the last words on stderr and for the exit. */
const EXIT_MS = 200;

export function register(program: Command): void {
  program
    .command('run')
    .summary('run the host')
    .description(
      'Runs the host until SIGINT or SIGTERM. On a terminal it is also a console to talk to the agents. ' +
        'Without one, SIGHUP reloads the config.',
    )
    .addOption(configOption())
    .option('--json', 'write one trace per line to stdout, and nothing else')
    .addHelpText('after', examples('sayso run', `sayso run --json | jq 'select(.type == "prose:drafts-held")'`))
    .action(run);
}

async function run({ config, json }: ConfigFlag & { json?: true }): Promise<void> {
  // A SIGHUP during the start is obeyed after it, since the files may have been read already.
  const hangUp = { isOwed: false, obey: (): void => void (hangUp.isOwed = true) };
  const stopped = untilStopped(hasTerminal() ? undefined : () => hangUp.obey());
  const [{ readConfig }, { reloader }, { createHost }, { logTraces }, { fileConfig }] = await Promise.all([
    import('../config/read-config.ts'),
    import('../config/reloader.ts'),
    import('../../index.ts'),
    import('../log-traces.ts'),
    import('../../protocol/config.ts'),
  ]);
  // A tools module may change the working directory.
  const file = resolve(config);
  let options = await readConfig(config);
  const host = createHost({ ...options, onReload: () => reload() });
  const reload: () => Promise<Reloaded> = reloader(file, host, (applied) => (options = applied));
  const stopTimeoutMs = fileConfig.shape.stopTimeoutMs.parse(options.stopTimeoutMs);
  const log = new LiveLog(process.stdout, process.stderr);
  const terminal = new Terminal((line) => log.print(line));
  if (json) host.traces$.subscribe((trace) => log.print(JSON.stringify(trace)));
  else host.tracesWithoutTokens$.subscribe(logTraces((line) => terminal.print(line)));
  if (!json) void stopped.then(() => terminal.print('Stopping. A second signal exits at once.'));

  /** Whether `work` ended before the signal to stop came. */
  const finishes = (work: Promise<unknown>) => Promise.race([work.then(() => true), stopped.then(() => false)]);
  try {
    if (!(await finishes(host.start()))) return;
    hangUp.obey = () =>
      void reload().catch((error: unknown) => terminal.warn(`The reload failed:\n${messageOf(error)}`));
    if (hangUp.isOwed) hangUp.obey();
    const agents = Object.keys(options.agents ?? {});
    if (!json && onTerminal() && agents.length > 0) {
      terminal.print('Type to talk to an agent. /help lists the commands, and Ctrl-C stops the host.');
      terminal.converse(talkTo(host, () => options.agents ?? {}, terminal));
    }
    if (!json) await explainPairing(host, options, terminal);
    if (await finishes(sleep(REGISTRATION_MS))) void warnOfFindings(host, terminal);
    await stopped;
  } finally {
    terminal.close();
    const outOfTime = sleep(Math.max(stopTimeoutMs - EXIT_MS, 0));
    await host.stop().finally(async () => {
      await log.close(outOfTime);
      // A command otherwise exits only once its output has been read.
      setTimeout(() => process.exit(), EXIT_MS / 2);
    });
  }
}

/** On a first run nobody is known, the operator included. */
async function explainPairing(host: Host, { mcpServers = {} }: HostOptions, terminal: Terminal): Promise<void> {
  const [{ known, strangers }, { servers }] = await Promise.all([host.access(), host.status()]);
  if (strangers.length > 0) terminal.print(describeStrangers(strangers));
  for (const { id, grant } of servers) {
    const { access, platform } = mcpServers[id] ?? {};
    // A Slack workspace's own members need no letting in.
    const isShut = access !== 'open' && platform !== 'slack' && !known.some((person) => person.startsWith(`${id}/`));
    if (isShut && grant.includes('channels.incoming'))
      terminal.print(
        `Nobody on ${id} has been let in yet. Send the agent a direct message or an invitation there, and then run ` +
          `the "sayso allow ${id}/…" command that appears here, in another terminal.`,
      );
  }
}

async function warnOfFindings(host: Host, terminal: Terminal): Promise<void> {
  const findings = await host.findings().catch((error: unknown) => [{ problem: messageOf(error) }]);
  for (const finding of findings) terminal.warn(`Warning: ${describeFinding(finding)}`);
}

function talkTo(host: Host, configured: () => NonNullable<HostOptions['agents']>, terminal: Terminal): Dialogue {
  const agents = () => Object.keys(configured());
  let agent = agents()[0]!;
  return {
    prompt: () => `to ${agent}`,
    say: (text) => host.send(agent, text, { surface: CONSOLE }),
    commands: {
      agent: {
        argument: 'NAME',
        get help() {
          return `talk to another agent: ${agents().join(', ')}`;
        },
        run(name) {
          if (!agents().includes(name)) throw new Refused(`Name one of the agents: ${agents().join(', ')}.`);
          agent = name;
        },
      },
      abort: {
        help: "end the agent's turn",
        run: async () =>
          terminal.print(
            (await abortConsole(host, agent, configured()[agent] ?? {}))
              ? 'Aborted.'
              : `${agent} is not in a turn here.`,
          ),
      },
    },
    ended: () => terminal.print('The console is closed. The host runs on until Ctrl-C.'),
  };
}
