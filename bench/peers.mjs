// Sayso beside its peers. The systems take turns, so that a slow minute of the machine does not fall on one of them.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { median } from './kit/measure.mjs';

const PEERS = ['langgraph', 'ai-sdk', 'openai-agents'];
const here = (path) => new URL(path, import.meta.url);

function install() {
  if (existsSync(here('node_modules/@openai/agents-extensions'))) return;
  console.error('Installing the peers in bench/. Without a prebuilt better-sqlite3, that takes a few minutes.');
  execFileSync('npm', ['ci'], { cwd: here('.'), stdio: ['ignore', 2, 2] });
}

/** Each measure returns its part of the last line. `quick` takes one short run of each, in the OpenAI format. */
export function peerMeasures(measure, quick) {
  const wires = quick ? ['openai'] : ['openai', 'anthropic'];
  const of = (module) => (workload, system, variant, timing) => {
    install();
    const label = [workload, system, ...Object.entries(variant).map(([key, value]) => (value === true ? key : value))];
    return measure(label.join(', '), `standard/${module}.mjs`, workload, { system, ...variant, ...timing });
  };
  const [overHttp, inProcess] = [of('over-http'), of('in-process')];

  /** Each system's median. */
  function medians(systems, take) {
    const runs = Array.from({ length: quick ? 1 : 3 }, () => systems.map(take));
    return Object.fromEntries(systems.map((system, index) => [system, median(runs.map((run) => run[index]))]));
  }

  return {
    cpu() {
      const timing = quick ? { warmTurns: 3, turns: 2 } : { warmTurns: 8, turns: 4 };
      const byWire = wires.map((wire) => {
        const ms = medians(['sayso', ...PEERS], (system) => overHttp('cpu', system, { wire }, timing).cpuMs);
        if (!quick) overHttp('cpu', 'sayso', { wire, watched: true }, timing);
        for (const part of quick ? [] : ['provider', 'bare']) overHttp('cpu', part, { wire }, timing);
        return { best: Math.min(...PEERS.map((peer) => ms[peer])) / ms.sayso, graph: ms.langgraph / ms.sayso };
      });
      return {
        cpuVsBestPeer: Math.min(...byWire.map(({ best }) => best)),
        cpuVsLangGraph: Math.min(...byWire.map(({ graph }) => graph)),
      };
    },

    latency() {
      for (const wire of wires)
        for (const system of ['sayso', ...PEERS]) overHttp('latency', system, { wire }, { seconds: 15 });
    },

    history() {
      for (const wire of wires) for (const system of ['sayso', ...PEERS]) overHttp('history', system, { wire });
    },

    tokens: () => overHttp('tokens', 'sayso', { wire: 'openai' }),

    inProcess() {
      const timing = quick ? { warmSeconds: 2, seconds: 2 } : { warmSeconds: 4, seconds: 4 };
      const systems = ['sayso', 'langgraph', ...(quick ? [] : ['openai-agents'])];
      const rates = medians(systems, (system) => inProcess('hundred', system, {}, timing).turnsPerSecond);
      if (!quick) inProcess('growth', 'sayso', {}, { warmTurns: 1500, repeats: 5 });
      return { hundred: rates.sayso / rates.langgraph };
    },
  };
}
