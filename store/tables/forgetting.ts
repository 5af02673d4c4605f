import { z } from 'zod';
import { Table } from '../table.ts';

/** By family: its data is being deleted, which the next start must finish. */
export const forgetting = new Table('Forgetting', ['text'], z.literal(true));

/** `channels` are those in which they alone have spoken with the agents, each with its label if it is registered. */
const person = z.object({
  serverId: z.string(),
  id: z.string(),
  channels: z.array(z.object({ id: z.string(), label: z.string().optional() })),
  /** The channels in which a side agent has read them. Any summary of those may hold their words. */
  summarised: z.array(z.string()).optional(),
});

const erasure = z.object({ forks: z.array(z.string()), person: person.optional() });

export type ErasedPerson = z.infer<typeof person>;
export type Erasure = z.infer<typeof erasure>;

/** By serial: an erasure that the next start must finish. Once it names nobody, only the files are left to rewrite. */
export const erasures = new Table('Erasure', ['text'], erasure);
