import { RequestMethod } from '@discordjs/rest';
import {
  ButtonStyle,
  ComponentType,
  InteractionResponseType,
  InteractionType,
  Routes,
  type APIInteraction,
  type APIMessageComponentInteraction,
  type RESTPostAPIChannelMessageJSONBody,
} from 'discord-api-types/v10';
import type { ChatMessage, Post } from '../kit/platform.ts';
import type { Api } from './api.ts';
import { nameOf, type Location } from './directory.ts';
import { timeOf } from './snowflake.ts';

const BUTTONS_IN_A_ROW = 5;

export const buttonRows = (buttons: NonNullable<Post['buttons']>): RESTPostAPIChannelMessageJSONBody['components'] =>
  Array.from({ length: Math.ceil(buttons.length / BUTTONS_IN_A_ROW) }, (_, row) => ({
    type: ComponentType.ActionRow,
    components: buttons.slice(row * BUTTONS_IN_A_ROW, (row + 1) * BUTTONS_IN_A_ROW).map(({ label, says }) => ({
      type: ComponentType.Button,
      style: ButtonStyle.Secondary,
      label,
      custom_id: says,
    })),
  }));

export const isPress = (interaction: APIInteraction): interaction is APIMessageComponentInteraction =>
  interaction.type === InteractionType.MessageComponent && interaction.data.component_type === ComponentType.Button;

/** Without this in 3 s, the person is told that their press has failed. The interaction's token is the credential. */
export const acknowledgePress = (api: Api, { id, token }: APIMessageComponentInteraction): Promise<void> =>
  api.request({
    method: RequestMethod.Post,
    fullRoute: Routes.interactionCallback(id, token),
    body: { type: InteractionResponseType.DeferredMessageUpdate },
    auth: false,
  });

export function readPress(
  { channelId, threadId, partner }: Location,
  { id, member, user = member!.user, message, data }: APIMessageComponentInteraction,
): ChatMessage {
  return {
    channelId,
    threadId,
    id: `${message.id}-pressed-${id}`,
    author: { id: user.id, name: member?.nick ?? nameOf(user) },
    text: data.custom_id,
    replyTo: message.id,
    sentAt: timeOf(id),
    tags: ['chat:from-human', ...(partner ? ['chat:dm'] : []), 'chat:reply'],
  };
}
