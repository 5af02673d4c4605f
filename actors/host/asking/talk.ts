/** The calls by which a program speaks to its agents, and through them. */
import { z } from 'zod';
import { FROM_THE_PROGRAM } from '../../../prompt/program.ts';
import { addressOf } from '../../../protocol/agent-id.ts';
import type { AskOptions, RunOptions, SendOptions, StreamOptions } from '../../../protocol/ask.ts';
import { surface } from '../../../protocol/conversation.ts';
import type { Receipt } from '../../../protocol/operator.ts';
import type { Outlets } from '../../outlets.ts';
import { streamAnswer, type AnswerStream } from './answer-stream.ts';
import { Asking } from './ask.ts';
import { askOptions, name, readCall, runOptions, sendOptions, streamOptions, words } from './call-options.ts';
import { resolveDestination } from './destination.ts';
import { assertText, DEFAULT_SURFACE, hopFrom, speak, withCallSite, type Ports } from './speak.ts';

export interface Talk {
  /** Says something on a local surface. Resolves once that is on disk; the answer comes as `surface:reply` traces. */
  send(agent: string, text: string, options?: SendOptions): Promise<void>;
  /**
   * As `send`, but resolves when the turn has ended, to what it said on that surface. Rejects if the turn fails, and
   * with a `TurnHeld` if it is held and leaves text in drafts. Asks of one history take turns, in a line that a
   * stop rejects. `signal` takes back an unread message, and aborts a turn that answers only this call.
   */
  ask<Answer = string>(agent: string, text: string, options?: AskOptions<Answer>): Promise<Answer>;
  /**
   * Runs a new agent with this one's settings and no history for one turn, and resolves to its prose. It has no route, so
   * it posts only where it names. Rejects after 15 minutes without progress, and a restart does not take it up.
   */
  run<Answer = string>(agent: string, prompt: string, options?: RunOptions<Answer>): Promise<Answer>;
  /** As `ask`, with what happens on the way. It begins at once, and only its `signal` ends it early. */
  stream<Answer = string>(agent: string, text: string, options?: StreamOptions<Answer>): AnswerStream<Answer>;
  /** Posts these very words as the agent, with no model. What is not delivered is kept as a draft. */
  post(agent: string, text: string, options: { to: string; threadId?: string }): Promise<Receipt>;
  /** Starts a turn in a conversation with a note that only the agent sees. Resolves to its id, once it is on disk. */
  wake(
    agent: string,
    note: string,
    options: ({ to: string; threadId?: string } | { surface: string }) & { people?: string[] },
  ): Promise<string>;
}

const postOptions = z.strictObject({ to: name, threadId: words.optional() });
const wakeOptions = postOptions.partial().extend({ surface: name.optional(), people: z.array(name).default([]) });

export function talk(ready: () => Ports, outlets: Outlets): Talk {
  const asking = new Asking(ready);
  return {
    async send(agent, text, options) {
      const speaker = readCall(sendOptions, options);
      const ports = ready();
      const definition = ports.agents.definition(agent);
      assertText(text);
      const place = surface(speaker.surface ?? DEFAULT_SURFACE);
      withCallSite(ports, (site) => speak(ports, ports.agents.hearing(definition, place), text, speaker, site));
      await ports.store.committed();
    },

    ask: async (agent, text, options) => (await asking.answer(agent, text, readCall(askOptions, options))) as never,

    run: async (agent, prompt, options) =>
      (await asking.answer(agent, prompt, { ...readCall(runOptions, options), ephemeral: true })) as never,

    stream: (agent, text, options) =>
      streamAnswer(
        outlets,
        options?.tokens === true,
        async (listen) => (await asking.answer(agent, text, readCall(streamOptions, options), listen)) as never,
      ),

    async post(agent, text, options) {
      const destination = readCall(postOptions, options);
      const ports = ready();
      const definition = ports.agents.definition(agent);
      assertText(text);
      const place = resolveDestination(definition, destination);
      return withCallSite(ports, () => {
        const hearer = ports.agents.hearing(definition, place);
        if (!hearer.agent) throw ports.agents.unavailable(hearer.id);
        return hearer.agent.post(text, place);
      });
    },

    async wake(agent, note, options) {
      const { people, ...destination } = readCall(wakeOptions, options);
      const ports = ready();
      const { agents, store } = ports;
      const definition = agents.definition(agent);
      assertText(note);
      const conversation = resolveDestination(definition, destination);
      const id = `note-${store.nextId()}`;
      const content = [{ type: 'text' as const, text: note }];
      const whole = { id, conversation, about: FROM_THE_PROGRAM, content, people };
      withCallSite(ports, (site) =>
        agents.post(addressOf(definition, conversation), { ...whole, ...(site && hopFrom(site, conversation)) }),
      );
      await store.committed();
      return id;
    },
  };
}
