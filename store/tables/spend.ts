import { z } from 'zod';
import { usage } from '../../protocol/events.ts';
import { Table } from '../table.ts';

/** By configured agent, with its forks: all its usage, and the tokens of the day that began at `since`. */
export const spend = new Table('Spend', ['text'], z.object({ usage, since: z.number(), tokens: z.number() }));

/** By configured agent and person: when their turns of the last hour began. Kept only under a limit. */
export const turnTimes = new Table('TurnTimes', ['text', 'text'], z.array(z.number()));
