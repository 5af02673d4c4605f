import { channelOf, CHANNELS, FEW_TOOLS, split, type AgentSetup, type Place, type Setup } from '../script.ts';

export const isSurface = (place: Place) => place.startsWith('local/');

/** The places and tools that one agent has, by the script's setup. */
export class Reach {
  readonly settings: AgentSetup;
  readonly family: string;
  readonly kind: 'main' | 'fork' | 'run';
  /** A fork's conversation, which its name spells out. */
  readonly home: Place | undefined;

  constructor(
    agent: string,
    private readonly setup: Setup,
    private readonly redeclared: Set<Place>,
  ) {
    const [family, rest] = agent.split('/');
    this.family = family;
    this.kind = rest === undefined ? 'main' : rest.startsWith('run-') ? 'run' : 'fork';
    if (this.kind === 'fork') this.home = agent.slice(family.length + 1).replace(/~(surface|unscoped)/, '');
    this.settings = { ...setup.agents[family], ...(this.kind === 'run' && { mode: 'disabled' }) };
  }

  has(trait): boolean {
    return this.settings.traits.includes(trait);
  }

  get forks(): boolean {
    return !this.has('resident');
  }

  /** Whether another agent's forks hear this place. */
  sharesWithForks(place: Place): boolean {
    const forks = ({ servers, traits }) => !traits.includes('resident') && servers.includes(split(place).serverId);
    return Object.entries(this.setup.agents).some(([name, agent]) => name !== this.family && forks(agent));
  }

  /**
   * Once a declaration has changed, crashes and reconnects decide when the host learns of it, so `claimed` stands. Each
   * publish is still checked against what its own connection had declared.
   */
  isRoutable(place: Place, claimed: boolean): boolean {
    if (isSurface(place)) return true;
    const { serverId, threadId } = split(place);
    if (!this.settings.servers.includes(serverId)) return false;
    if (this.redeclared.has(channelOf(place))) return claimed;
    const declared = CHANNELS[channelOf(place)];
    const legacy = declared === 'undeclared' && this.setup.servers[serverId].includes('legacy');
    return declared === 'exact' || (threadId === undefined && (declared === 'root' || legacy));
  }

  /** The place that a target means, if it means exactly one that can be posted to. `claimed` is the host's reading. */
  resolve(target: string, claimed: Place | undefined): Place | undefined {
    const { servers } = this.settings;
    const named = target.includes('/') ? [target] : servers.map((server) => `${server}/${target.replace('#', '')}`);
    const found = named.filter((place) => channelOf(place) in CHANNELS && servers.includes(split(place).serverId));
    const mayBeGone = (place: Place) => place !== claimed && this.redeclared.has(channelOf(place));
    const [place, another] = found.filter((each) => !mayBeGone(each));
    if (!place || another || (claimed === undefined && found.length > 1)) return undefined;
    return this.isRoutable(place, true) && place === (this.home ?? place) ? place : undefined;
  }

  allows(tool: string): boolean {
    if (this.has('few-tools') && !FEW_TOOLS.includes(tool)) return false;
    if (this.kind === 'run') return tool !== 'sleep';
    if (this.kind === 'main') return true;
    return tool !== 'channel_open' && (!this.isServerSend(tool) || this.has('few-tools'));
  }

  isServerSend(tool: string): boolean {
    return this.settings.servers.some((server) => tool === `${server}--send_message`);
  }
}
