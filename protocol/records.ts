/** What an agent keeps in the store, besides its journal and drafts. It is stored data: change it only with a migration. */
import { z } from 'zod';
import { sparseSnapshot } from './blanks.ts';
import { conversation } from './conversation.ts';
import { itemFacts, usage } from './events.ts';
import type { ContentBlock } from './mcpl.ts';
import type { ProviderData } from './messages.ts';
import { NOTICE_TAGS } from './notice-tags.ts';
import { fate } from './snapshot.ts';

const text = z.string();
const count = z.number();
const flag = z.literal(true).optional();

const provider = z.custom<ProviderData>().optional();
const textPart = z.object({ type: z.literal('text'), text, provider });

/** An image, a sound or a file, whose base64 is stored apart under `media`, and is `chars` long. */
const mediaRef = z.object({
  type: z.enum(['image', 'audio', 'file']),
  mimeType: text,
  name: text.optional(),
  media: text,
  chars: count,
});

const reference = z.object({
  type: z.literal('reference'),
  kind: text,
  uri: text.optional(),
  name: text.optional(),
  mimeType: text.optional(),
  sizeBytes: count.optional(),
});

/** Where an item came from, frozen when it was accepted. Every field is the host's own reading. */
const source = z.object({
  lane: z.enum(['incoming', 'push', 'surface', 'note']),
  serverId: text.nullable(),
  conversation: conversation.nullable(),
  messageId: text.nullable(),
  eventId: text.nullable(),
  /** The message that it answers. */
  replyTo: text.nullable(),
  coalesced: z.boolean(),
  acceptedAt: count,
  /** The connector's own timestamp. */
  sentAt: text.nullable(),
  /** SHA-256 of the delivered body as canonical JSON, and of the content as it was accepted. */
  bodyDigest: text,
  storedDigest: text,
});

/** Notices that a server will render into content when the agent is about to read them. */
const deferred = z.object({
  featureSet: text,
  key: text,
  channelId: text.optional(),
  notices: z.array(z.object({ eventId: text, timestamp: text.optional(), data: z.unknown().optional() })),
  dropped: count,
  /** Its render has been asked for. */
  frozen: flag,
});

const asker = z.object({ id: text, home: conversation.nullable(), conversation });

/** Something that came in. */
export const item = z.object({
  source,
  author: text.nullable(),
  tags: z.array(text),
  content: z.array(z.union([textPart, mediaRef, reference])),
  facts: itemFacts,
  /** It addressed the agent from a channel that was closed. */
  closed: flag,
  deferred: deferred.optional(),
  /** The chain of messages between agents that it belongs to. */
  chain: text.optional(),
  asker: asker.optional(),
});

/** An item in the history, with the limits that it was first shown under. */
const itemPart = z.object({
  type: z.literal('item'),
  item: count,
  maxChars: count.optional(),
  maxImages: count.optional(),
  /** How old it was then, if that is worth saying. */
  ageMs: count.optional(),
});

const assistantPart = z.union([
  textPart,
  z.object({ type: z.literal('reasoning'), text, provider }),
  z.object({
    type: z.literal('call'),
    id: text,
    name: text,
    input: z.record(text, z.unknown()),
    flaw: z.enum(['unparsable', 'cut-off']).optional(),
    provider,
  }),
]);

/** The model sees placeholders for its items or its result. One that is on trial may yet be shown again. */
const masked = z.union([z.literal(true), z.literal('on-trial')]).optional();

const historyContent = z.discriminatedUnion('role', [
  /** `opens`: it begins a turn that has a purpose of its own. */
  z.object({ role: z.literal('user'), parts: z.array(z.union([textPart, itemPart])), opens: flag, masked }),
  z.object({ role: z.literal('assistant'), content: z.array(assistantPart) }),
  z.object({
    role: z.literal('tool'),
    callId: text,
    name: text,
    content: z.array(z.union([textPart, mediaRef])),
    isError: z.boolean(),
    masked,
  }),
  /** No request holds these. A send may have posted, unless a later entry for it has no `what`. */
  z.object({ role: z.literal('send'), send: text, what: text.optional() }),
]);

/** An entry never changes. `parent` is the one before it, or 0, and `step` the journal step that it belongs to. */
export const historyEntry = historyContent.and(z.object({ parent: count, step: count }));

const notice = z.object({
  tag: z.enum(NOTICE_TAGS),
  text,
  /** It is dropped if this draft has been closed by the time it would be read. */
  draftId: text.optional(),
  /** It waits for the start of a turn, because it belongs to a wake. */
  forTurn: flag,
  /** How to resend it depends on what else has bounced by then. */
  bounce: flag,
});

/** One segment in the receipt that tells the model what became of its text. */
const receiptLine = z.object({
  segment: text,
  fate,
  delivered: flag,
  /** How many delivered segments it stands for, if several. */
  times: count.optional(),
  draftId: text.optional(),
  /** A notice has named its draft. */
  told: flag,
});

export const agentRecord = z.object({
  home: conversation.nullable(),
  ephemeral: z.boolean(),
  /** The last step of its journal, and the step that began its last turn. */
  seq: count,
  turnSeq: count,
  turns: count,
  /** An erasure has changed its charts since that step. */
  edited: flag,
  /** The last pause or resume of its family that it has followed. */
  pauseEpoch: count,
  /** Only for one that has asked another agent, or has been asked. */
  peers: z
    .object({
      chain: text.optional(),
      /**
       * Who gets its prose, what it has written in this turn, whether that one has yet to hear anything, and the peers
       * and approvals that it waits for.
       */
      reply: z
        .object({
          asker,
          people: z.array(text),
          texts: z.array(text),
          isOwed: z.boolean(),
          awaits: z.array(text).optional(),
        })
        .optional(),
    })
    .optional(),
  /** The last restore of the store that it has allowed for. */
  restoredAt: count.optional(),
  usage,
  charts: sparseSnapshot,
  inbox: z.object({
    /** Items are numbered from 1. Those up to `read` have been shown or counted. */
    last: count,
    read: count,
    /** The unread items that woke the agent, less any sender's flood, and the newest that did not. */
    waking: z.array(count),
    stored: z.array(count),
    /** Unread items beyond those. */
    skipped: count,
    deferred: z.array(count),
  }),
  /** The model sees the summary that is stored under `from`, and then `head` with its ancestors from that number on. */
  history: z.object({
    head: count,
    from: count,
    /** No entry has this number yet. */
    next: count,
    /** Messages that a turn was answering when their entries were summarised. They follow the summary word for word. */
    verbatim: z.array(itemPart).optional(),
    /** What `from` and `verbatim` go back to if the summaries made since do not help. */
    beforeTrial: z.object({ from: count, verbatim: z.array(itemPart).optional() }).optional(),
    /** Entries before this one are of format 1, which kept no sends in the history. */
    sendsFrom: count.optional(),
    /** The last turn on the head's branch that has ended, as its row is numbered. */
    turn: count.optional(),
  }),
  /** The calls of the latest round. Each has a place in the history, right after the round. */
  round: z
    .object({
      id: count,
      /** `made` counts the tools that a script has called. */
      calls: z.array(z.object({ id: text, name: text, made: z.array(z.tuple([text, count])).optional() })),
    })
    .nullable(),
  /** `announced` is the last `[routing]` notice. */
  briefing: z.object({ notices: z.array(notice), receipt: z.array(receiptLine), announced: text.nullable() }),
});

export type MediaRef = z.infer<typeof mediaRef>;
/** A block whose media, if it has any, may or may not have been stored. */
export type Block = ContentBlock | MediaRef;
export type Deferred = z.infer<typeof deferred>;
export type Item = z.infer<typeof item>;
/** An item on its way into the store. */
export type NewItem = Omit<Item, 'content'> & { content: Block[] };
/** An item before any agent has it. */
export type Arrived = Omit<NewItem, 'facts'> & { facts: Omit<Item['facts'], 'item' | 'gate'> };
export type ItemPart = z.infer<typeof itemPart>;
export type HistoryContent = z.infer<typeof historyContent>;
export type HistoryEntry = z.infer<typeof historyEntry>;
export type Notice = z.infer<typeof notice>;
export type ReceiptLine = z.infer<typeof receiptLine>;
export type AgentRecord = z.infer<typeof agentRecord>;
