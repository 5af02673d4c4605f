/** What a run is made of. A script is plain data, and any of its steps can be left out. */

/** `server/channel`, with `~thread` for a thread. A local surface is `local/name`. */
export type Place = string;
export type Declaration = 'exact' | 'root' | 'inbound' | 'undeclared' | 'removed';

/** How each channel is declared at the start. Both servers have a `general`. */
export const CHANNELS: Record<Place, Declaration> = {
  'chat/general': 'exact',
  'chat/ops': 'root',
  'chat/feed': 'inbound',
  'chat/old': 'undeclared',
  'work/general': 'exact',
  'work/dev': 'root',
  'chat/dm-ann': 'root',
  'chat/dm-bo': 'root',
  'chat/dm-cy': 'root',
  'work/dm-ann': 'root',
  'work/dm-bo': 'root',
  'work/dm-cy': 'root',
};

/** Display names by id. A person is `server/id`, so `work/ann` is not `chat/ann`. */
export const NAMES = { ann: 'Ann', bo: 'Ann', cy: 'Cy', kim: 'Kim' };
/** The id in every server's `allowFrom`. */
export const KNOWN = 'ann';
/** The tool that has an `onlyFor` rule, and the one person whom that lists. */
export const GUARDED_TOOL = 'chat--deploy';
export const TRUSTED = 'chat/ann';

export const dmOf = (person: string): Place => person.replace('/', '/dm-');

/** The host's default lines. */
export const APOLOGIES = {
  delayed: 'Sorry, I cannot answer just now. I have your message, and will answer as soon as I can.',
  failed: 'Sorry, I could not answer that. Please ask again.',
};
/** What the host adds to text that is still cut by the token limit. */
export const CUT_MARK = '\n\n[cut off at the length limit]';

/** The `maxLength` of a server with the trait `parts`. The host's own lines fit, and one paragraph of a long text. */
export const MAX_LENGTH = 200;
/** For how long a server with these traits posts each key once. 0 if it has no keys. */
export const keyLifeOf = (traits: string[]): number =>
  traits.includes('keys') ? 3_600_000 : traits.includes('brief-keys') ? 12_000 : 0;

/** Every cron falls due at these minutes of a run, which begins at 09:00 UTC. The agents are in Tokyo. */
export const CRON_MINUTES = [1, 2, 3, 5, 8, 13, 21];
export const CRON = `${CRON_MINUTES} 18 * * *`;
export const TIME_ZONE = 'Asia/Tokyo';
/** The schedule in the config of an agent with `hasCron`. */
export const CONFIGURED = { cron: CRON, to: 'chat/ops', note: '(m0)' };

export const REQUEST_TIMEOUT_MS = 5000;
export const STOP_TIMEOUT_MS = 4000;

export interface AgentSetup {
  servers: string[];
  mode: 'locus' | 'hybrid' | 'explicit' | 'disabled';
  /** It has no setting but its prompt and servers, and so no scripts or tool rules. */
  shipped?: boolean;
  /** It is in a team script, where `GUARDED_TOOL` needs the approval of `TRUSTED` and no longer has an `onlyFor`. */
  team?: { peers: string[]; approvalMs: number; hasCron: boolean };
  traits: (
    | 'resident'
    | 'xml'
    | 'eager'
    | 'debounce'
    | 'private-think'
    | 'no-fallback'
    | 'few-tools'
    | 'small-budget'
    | 'repeat-refused'
    | 'result-guard'
    | 'no-wrapper-guard'
    | 'no-rewind'
    | 'few-rounds'
  )[];
}

/** All that an agent with the trait `few-tools` may call. */
export const FEW_TOOLS = ['think', 'drafts', 'code_execution', 'channel_open', 'chat--send_message', GUARDED_TOOL];

/** The `maxRounds` of an agent with the trait `few-rounds`. */
export const FEW_ROUNDS = 2;

export interface Setup {
  agents: Record<string, AgentSetup>;
  servers: Record<
    string,
    ('streams' | 'doors' | 'typing' | 'hook' | 'legacy' | 'open' | 'parts' | 'keys' | 'brief-keys')[]
  >;
  /** How many turns of the event loop a write takes. */
  diskTurns: number;
  unloadAfterMs: number;
  /** What is kept expires after an hour, and so while the host rests. */
  expires: boolean;
}

export type Call =
  | { call: 'skip_reply' | 'sleep'; seconds?: number }
  | { call: 'think' | 'lookup' | 'unschedule' }
  /** An `odd` call has arguments that could hide from an approver, or break out of their code block. */
  | { call: 'deploy'; odd?: boolean }
  | { call: 'agent_ask'; peer: string }
  /** Without `seconds` it ends the tune-out. */
  | { call: 'tune_out'; place: Place; seconds?: number; cadenceSeconds?: number }
  /** Without `seconds` it repeats, by `CRON`. */
  | { call: 'schedule'; seconds?: number }
  | { call: 'channel_publish' | 'channel_open' | 'channel_close' | 'send_message'; place?: Place; long?: boolean }
  /** `pick` counts back from the newest draft that the model has been told of. A `batch` adds the newest two. */
  | { call: 'resend' | 'dismiss'; pick: number; batch?: boolean; to?: string; confirm?: boolean }
  /** A `hidden` script makes its calls without naming them, as no real one can. */
  | { call: 'script'; parts: (Call | { pause: number } | 'wake' | 'raise')[]; background?: boolean; hidden?: boolean };

export type Part =
  | Call
  | 'text'
  /** Text with an envelope's marker inside a code fence. */
  | 'fenced'
  /** Text of three paragraphs, each with its tag. */
  | 'long'
  | { envelope: string; body: 'text' | 'long' | 'none' | 'unsent' | 'text+unsent'; again?: boolean };

export type Ending = 'stop' | 'wrapper' | 'truncated' | 'refusal' | 'cut-off' | 'stalled' | ProviderError;
export type ProviderError = 'overloaded' | 'rate-limited' | 'busy' | 'too-long' | 'rejected' | 'unauthorised';

export type Answer =
  | 'refuse'
  | 'defer'
  | 'lose'
  | 'hang-up'
  | 'error'
  | 'wrong-echo'
  | 'no-echo'
  | 'partial'
  | 'garbage'
  | 'deny-yet-post'
  | 'confirm';

export type MessageKind =
  | 'mention'
  | 'chatter'
  | 'dm'
  | 'reaction'
  | 'echo'
  | 'edit'
  | 'retraction'
  | 'stranger'
  | 'reminder'
  | 'digest'
  | 'tick';

export type Step = (
  | {
      do: 'message';
      kind: MessageKind;
      place: Place;
      /** An id. A `dm` goes to its author's own channel on the server of `place`, and a `stranger` is always kim. */
      author?: string;
      /** It is in a thread under a top-level message or post of its channel, counted back from the newest. */
      under?: number;
      count?: number;
      long?: boolean;
      revisable?: boolean;
    }
  | { do: 'allow' | 'disallow'; person: string }
  | { do: 'repeat'; server: string }
  | { do: 'say' | 'run'; agent: string }
  /** One that comes `first` goes before those that are waiting. */
  | { do: 'reply'; agent: string; parts: Part[]; ending: Ending; afterMs: number; times?: number; first?: boolean }
  /** `pick` counts back from the newest request. An `author` answers in `place`, and without one the operator does. */
  | { do: 'approve' | 'deny'; pick: number; author?: string; place: Place }
  | { do: 'schedule'; agent: string; place: Place; seconds?: number }
  | { do: 'unschedule'; pick: number }
  /** `pick` counts back among the histories that have ended a turn. `count` is of turns, on any branch for a checkout. */
  | { do: 'undo' | 'checkout'; pick: number; count: number }
  /** Every request of the agent fails for this long. */
  | { do: 'outage'; agent: string; error: ProviderError; forMs: number }
  /** `waitMs` is the `retryAfterMs` of a `defer`. */
  | { do: 'answer'; server: string; how: Answer; afterMs: number; waitMs?: number }
  | { do: 'jam-door'; server: string }
  | { do: 'dawdle'; server: string; method: string; ms: number }
  | { do: 'slow-write'; write: number }
  | { do: 'disconnect'; server: string; forMs: number }
  | { do: 'declare'; channel: Place; as: Declaration }
  | { do: 'nudge' | 'abort' | 'pause' | 'resume' | 'unstick'; agent: string }
  | { do: 'resend' | 'dismiss'; pick: number; to?: string; confirm?: boolean }
  | { do: 'stop'; forMs: number }
  /** `write` counts the writes from now, and `landed` says whether that one reaches the disk. */
  | { do: 'crash'; write: number; landed: boolean; times: number; powerCut: boolean; forMs: number }
  | { do: 'fail-write'; write: number; landed: boolean; times: number }
  | { do: 'wait'; ms: number }
) & {
  /** The next step follows after this many turns of the event loop, and not once all is quiet. */
  rush?: number;
};

export interface Script {
  setup: Setup;
  steps: Step[];
}

export function split(place: Place) {
  const [, serverId, channelId, threadId] = /^([^/]*)\/([^~]*)(?:~(.*))?$/.exec(place)!;
  return { serverId, channelId, threadId };
}

export const join = ({ serverId, channelId, threadId }): Place =>
  `${serverId}/${channelId}${threadId == null ? '' : `~${threadId}`}`;

export const channelOf = (place: Place): Place => place.split('~')[0];

/** Each piece of a model's writing carries a tag such as `(w7)`, and each message one such as `(m3)`. */
export const wordTags = (text: string): string[] => text.match(/\(w\d+\)/g) ?? [];
export const messageTags = (text: string): string[] => text.match(/\(m\d+\)/g) ?? [];
