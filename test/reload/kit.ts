import { start as startHost } from '../turns/kit.ts';

/** A test host whose agent has forks. `update` takes what differs from the options that it began with. */
export async function start({ agent = {}, ...rest } = {}) {
  const t = await startHost({ agent: { forks: true, ...agent }, ...rest });
  const ada = (changes = {}) => ({ model: t.model, forks: true, apologies: false, ...agent, ...changes });
  return Object.assign(t, { ada, update: (changes) => t.host.updateAgent('ada', ada(changes)) });
}
