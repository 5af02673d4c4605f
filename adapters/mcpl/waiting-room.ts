import { after, type Cancel, type Clock } from '../clock.ts';
import type { Call } from './peer.ts';
import type { Reply } from './reply.ts';

/** Short, because a server that serves one request at a time may want its answer before it reads the policy. */
const WAIT_MS = 3000;
const MAX_WAITING = 10_000;

const registers = ({ method }: Call) => method === 'channels/register';

/**
 * Keeps what a server sends before the handshake is over. It could be refused, but discord-mcpl never sends a refused
 * mention again. Such a mention also precedes the registration of its channel, so the registration is served first.
 */
export class WaitingRoom {
  private waiting: { call: Call; resume: () => void }[] = [];
  private awaits: 'grant' | 'registration' | 'nothing' = 'grant';
  private cancel?: Cancel;

  constructor(
    private readonly clock: Clock,
    private readonly serve: (call: Call) => Promise<Reply>,
  ) {}

  enter(call: Call): Promise<Reply> {
    if (this.awaits === 'nothing') return this.serve(call);
    return new Promise((resolve) => {
      this.waiting.push({ call, resume: () => resolve(this.serve(call)) });
      this.cancel ??= after(this.clock, WAIT_MS, () => this.release());
      if (this.waiting.length >= MAX_WAITING || (this.awaits === 'registration' && registers(call))) this.release();
    });
  }

  granted(mayRegister: boolean): void {
    this.awaits = 'registration';
    const calls = this.waiting.map(({ call }) => call);
    const hasEvents = calls.some(({ method }) => method === 'push/event' || method === 'channels/incoming');
    if (!mayRegister || !hasEvents || calls.some(registers)) this.release();
  }

  stop(): void {
    this.cancel?.();
    this.cancel = undefined;
    this.waiting = [];
  }

  private release(): void {
    const { waiting } = this;
    this.stop();
    if (this.awaits === 'registration') this.awaits = 'nothing';
    waiting.sort((a, b) => Number(registers(b.call)) - Number(registers(a.call)));
    for (const { resume } of waiting) resume();
  }
}
