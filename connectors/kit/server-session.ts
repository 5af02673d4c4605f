import { rpcError, RpcSession, type Fields, type Frame, type Wire } from './rpc.ts';
import { callTool, listTools, type Tools } from './tools.ts';

/** What one server has to say in MCPL. */
export interface Service {
  name: string;
  /** Undefined for a plain MCP server. */
  manifest: Fields | undefined;
  tools: Tools;
  descriptors(): Fields[];
  /** The handlers of `channels/…`, by method. */
  methods: Record<string, (params: Fields, session: ServerSession) => unknown>;
  /** Sees each frame from the host before it is served. */
  onFrame?(frame: Frame): void;
  /** Serves a call in place of the usual handler, which it may still use. */
  intercept?(method: string, params: Fields, usual: () => Promise<unknown>): unknown;
  /** The grant has begun. A command that checks the server waits for the registration, which comes next. */
  onRegistering?(session: ServerSession): void | Promise<void>;
  /** The channels are registered. */
  onReady(session: ServerSession): void;
}

/** The server's side of one MCPL connection: the handshake, the registration of channels, and the host's calls. */
export class ServerSession extends RpcSession {
  #stage: 'greeting' | 'registering' | 'ready' = 'greeting';

  constructor(
    wire: Wire,
    private readonly service: Service,
  ) {
    super(wire);
  }

  get isReady(): boolean {
    return this.#stage === 'ready' && !this.signal.aborted;
  }

  protected async received(frame: Frame): Promise<void> {
    const { service } = this;
    const { id, method, params = {} } = frame;
    service.onFrame?.(frame);
    if (method === undefined) return;
    const usual = () => this.#serve(method, params);
    await this.answer(id, service.intercept ? () => service.intercept!(method, params, usual) : usual);

    // The grant begins with the answer to the policy, so nothing is registered before that.
    const handshakeEnd = service.manifest ? 'featureSets/update' : 'tools/list';
    if (method !== handshakeEnd || this.#stage !== 'greeting') return;
    this.#stage = 'registering';
    const preparing = service.onRegistering?.(this);
    if (preparing) await preparing;
    if (service.manifest) await this.request('channels/register', { channels: service.descriptors() });
    this.#stage = 'ready';
    if (this.isReady) service.onReady(this);
  }

  async #serve(method: string, params: Fields): Promise<unknown> {
    const { name, manifest: mcpl, tools, methods } = this.service;
    switch (method) {
      case 'initialize': {
        const capabilities = { tools: { listChanged: true }, experimental: mcpl && { mcpl } };
        return { protocolVersion: params.protocolVersion, serverInfo: { name, version: '1' }, capabilities };
      }
      case 'ping':
        return {};
      case 'tools/list':
        return { tools: listTools(tools) };
      case 'tools/call':
        return callTool(tools, params);
    }
    if (mcpl && method === 'featureSets/update') return { accepted: true };
    if (mcpl && method === 'mcpl/manifest') return mcpl;
    if (mcpl && method === 'channels/list') return { channels: this.service.descriptors() };
    if (mcpl && Object.hasOwn(methods, method)) return methods[method]!(params, this);
    throw rpcError(-32601, `${name} has no method ${method}.`);
  }
}
