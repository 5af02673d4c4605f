import { z } from 'zod';
import { conversationKey, type Conversation } from '../../protocol/conversation.ts';
import { Table } from '../table.ts';

/** By conversation: the agent whose fork lives there. */
export const homes = new Table('Home', ['text'], z.string());

export const homeKey = (conversation: Conversation) => homes.key(conversationKey(conversation));
