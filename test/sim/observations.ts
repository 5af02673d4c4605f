import type { Draft, Step, Trace } from '../../index.ts';
import type { MessageKind, Place, Setup } from './script.ts';

export interface Message {
  tag: string;
  kind: MessageKind | 'surface' | 'run';
  /** The server that sent it, or the agent that it was said to. */
  via: string;
  place: Place | null;
  /** Its author, as `server/id` or `operator`. */
  person?: string;
  /** It was written in private. */
  direct?: boolean;
  /** A later message with this key may take its place. */
  key?: string;
}

/** One part of a round, as the model meant it. `text` is a segment, or an envelope's body. */
export type Written =
  | { type: 'segment'; text: string }
  | { type: 'envelope'; target: string; text: string }
  /** `names` are the tools that a script's code names. `refs` tell apart the calls of the guarded tool that it makes. */
  | { type: 'call'; name: string; input: Record<string, unknown>; cut?: boolean; names?: string[]; refs?: string[] };

export interface Publish {
  type: 'publish';
  /** Of this one try. */
  id: string;
  at: number;
  place: Place;
  text: string;
  /** Whether this connection had declared that a post may go there, and the request names it as it should. */
  declared: boolean;
  key?: string;
  posted: boolean;
  /** Its key had been posted, so it has posted nothing, and `messageId` is that of the earlier post. */
  repeats: boolean;
  /** The wait that its refusal asks for. */
  waitMs?: number;
  /** What the server's answer proves, if it is heard. */
  proves: 'delivered' | 'failed' | 'unknown';
  messageId: string;
}

export type Observation =
  /** A step of the journal, at the moment when no crash can take it back. */
  | { type: 'step'; step: Step }
  | { type: 'trace'; trace: Trace }
  | { type: 'message'; message: Message }
  | { type: 'acknowledged'; tag: string }
  | {
      type: 'request';
      agent: string;
      at: number;
      system: string;
      /** The names of the host's own tools that it offers. */
      tools: string[];
      text: string;
      summary: boolean;
      /** It asks for the rest of a reply that the token limit cut. */
      continues: boolean;
      /** What decides its response, unless that is the plain one. */
      cause?: 'script' | 'outage';
      ending: string;
      fault?: string;
    }
  /**
   * The round's `id` reaches the journal as its count of output tokens. One that is continued is observed again.
   * `answers` is the text of its request.
   */
  | { type: 'round'; id: number; parts: Written[]; finished: boolean; wrapper: boolean; answers?: string }
  /** Any request or notification to a server other than a publish. */
  | { type: 'frame'; server: string; method: string; params: Record<string, unknown>; posted?: boolean }
  | Publish
  | { type: 'receipt'; id: string }
  /** The operator asks for a resend. */
  | { type: 'resend'; draftId: string; to?: string; confirm: boolean }
  /** The operator asks to allow or disallow someone, and is told that it is done. */
  | { type: 'access'; id: string; person: string; allow: boolean }
  | { type: 'access-done'; id: string }
  /** Whom the host lists as known, once it is at rest. */
  | { type: 'known'; people: string[] }
  /** Someone answers a request for approval, having been `shown` this call. Like the next two, it is then acknowledged. */
  | {
      type: 'verdict';
      tag: string;
      approval: string;
      approved: boolean;
      person: string;
      shown: { tool: string; input: unknown };
    }
  /** The operator adds a schedule, whose note is `tag`. */
  | { type: 'schedule'; tag: string; agent: string; place: Place; seconds?: number }
  | { type: 'unschedule'; tag: string; note: string }
  /** What an undo of `count` turns, or a checkout of `turn`, has returned. */
  | { type: 'moved'; agent: string; count?: number; turn?: string; from: string | null; to: string | null }
  /** A host begins to start. */
  | { type: 'start' }
  | { type: 'redeclared'; channel: Place }
  /** Something that may keep frames or traces from being sent. Only a `disconnect` has a server. */
  | { type: 'upset'; by: 'crash' | 'failed write' | 'disconnect' | 'stop'; server?: string }
  /** The faults are over, and the host has had two hours to finish its work. `waiting` is from `status`. */
  | { type: 'rest'; waiting: { agent: string; place: Place; cause: string }[] }
  /** The journal as the store holds it after expiry. */
  | { type: 'unexpired'; steps: Step[] }
  | { type: 'leftover'; what: string };

/** All that a run shows, in the order in which it happened, and what the store holds at its end. */
export interface Observations {
  setup: Setup;
  log: (Observation & { at: number })[];
  drafts: (Draft & { expired?: true })[];
  /** `agent item`, for each item that has not been withdrawn. */
  items: string[];
}

export type Observe = (observation: Observation) => void;
