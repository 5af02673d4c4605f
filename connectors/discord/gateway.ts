import {
  DefaultWebSocketManagerOptions,
  WebSocketShard,
  WebSocketShardDestroyRecovery,
  WebSocketShardEvents,
  type SessionInfo,
} from '@discordjs/ws';
import {
  GatewayCloseCodes,
  GatewayIntentBits,
  Routes,
  type APIGatewayBotInfo,
  type GatewayDispatchPayload,
} from 'discord-api-types/v10';
import type { WebSocket } from 'ws';
import { after, type Cancel } from '../../adapters/clock.ts';
import { describeError } from '../../adapters/describe-error.ts';
import { MISCONFIGURED_RETRY_MS } from '../kit/http.ts';
import { Unavailable } from '../kit/platform.ts';
import type { Api } from './api.ts';
import { BAD_TOKEN, NO_CONTENT } from './setup.ts';

/** Where a RESUME takes up. */
export type Session = { sessionId: string; resumeURL: string; sequence: number };

export interface GatewayOptions {
  /** To ask for that intent while it is off would end the connection. */
  readsContent: boolean;
  session: Session | null;
  dispatched: (event: GatewayDispatchPayload) => void;
  /** The gateway has been given up. */
  failed: (error: Error) => void;
}

const INTENTS =
  GatewayIntentBits.Guilds |
  GatewayIntentBits.GuildMessages |
  GatewayIntentBits.GuildMessageReactions |
  GatewayIntentBits.DirectMessages |
  GatewayIntentBits.DirectMessageReactions;

const FOR_THE_OPERATOR: Record<number, string> = {
  [GatewayCloseCodes.AuthenticationFailed]: BAD_TOKEN,
  [GatewayCloseCodes.DisallowedIntents]: NO_CONTENT,
  [GatewayCloseCodes.ShardingRequired]: 'The bot is in too many Discord servers for one connection. Use another bot',
};

/** The library reconnects twice a second for ever. After this many losses the host does, with back-off. */
const MAX_LOSSES = 3;
const LOSSES_WITHIN_MS = 120_000;
const RESUME_TIMEOUT_MS = 20_000;

/** Keeps a gateway session, and resumes it where it can, until the connection's signal aborts or it has `failed`. */
export async function openGateway(api: Api, options: GatewayOptions): Promise<void> {
  const gatewayInformation = await api.get<APIGatewayBotInfo>(Routes.gatewayBot());
  const { remaining, reset_after } = gatewayInformation.session_start_limit;
  // Discord resets the token of a bot that goes over.
  if (remaining <= MAX_LOSSES) throw new Unavailable("the bot has used up Discord's logins for a day", reset_after);
  api.signal.throwIfAborted();

  let session: SessionInfo | null = options.session && { ...options.session, shardId: 0, shardCount: 1 };
  let isOver = false;
  // A shard that is destroyed while it connects connects again. It asks these hooks first, so they stop it.
  const never = new Promise<never>(() => {});
  const shard = new WebSocketShard(
    {
      options: {
        ...DefaultWebSocketManagerOptions,
        token: api.account.token,
        intents: options.readsContent ? INTENTS | GatewayIntentBits.MessageContent : INTENTS,
        gatewayInformation,
        shardCount: 1,
        handshakeTimeout: 10_000,
        helloTimeout: 20_000,
      },
      retrieveSessionInfo: () => (isOver ? never : session),
      updateSessionInfo: (_, next) => (isOver ? never : void (session = next)),
      waitForIdentify: () => (isOver ? never : Promise.resolve()),
    },
    0,
  );

  // The library would wait for ever for the answer to a RESUME.
  let stopWaiting: Cancel | undefined;
  const logInAgain = () => void shard.destroy({ recover: WebSocketShardDestroyRecovery.Reconnect });
  shard.on(WebSocketShardEvents.Hello, () => {
    if (session) stopWaiting = after(api.clock, RESUME_TIMEOUT_MS, logInAgain);
  });
  shard.on(WebSocketShardEvents.Resumed, () => stopWaiting?.());
  shard.on(WebSocketShardEvents.Closed, () => stopWaiting?.());

  const stop = () => {
    isOver = true;
    stopWaiting?.();
    void shard.destroy();
    // The library would leave a socket that is still opening, and its orderly close would end the session for good.
    const socket = shard['connection'] as WebSocket | null;
    socket?.removeAllListeners().on('error', () => {});
    socket?.terminate();
  };
  const fail = (error: Error) => {
    if (isOver) return;
    stop();
    options.failed(error);
  };
  api.signal.addEventListener('abort', stop);

  let losses: number[] = [];
  let cause: string | undefined;
  shard.on(WebSocketShardEvents.SocketError, (error) => (cause = describeError(error)));
  shard.on(WebSocketShardEvents.Closed, (code) => {
    const now = api.clock.now();
    const remedy = FOR_THE_OPERATOR[code];
    losses = [...losses.filter((time) => time > now - LOSSES_WITHIN_MS), now];
    if (remedy) fail(new Unavailable(remedy, MISCONFIGURED_RETRY_MS));
    if (losses.length >= MAX_LOSSES) fail(new Error(`Discord's gateway keeps closing: ${cause ?? `code ${code}`}`));
    cause = undefined;
  });
  shard.on(WebSocketShardEvents.Error, fail);
  shard.on(WebSocketShardEvents.Dispatch, options.dispatched);
  shard.connect().catch(fail);
}
