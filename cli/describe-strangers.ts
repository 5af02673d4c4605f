import { plural } from '../journal/story/phrases.ts';
import { inline } from '../protocol/conversation.ts';
import type { Stranger } from '../protocol/operator.ts';
import { allowCommand } from '../protocol/person.ts';
import { localTime } from './output.ts';

export const describePerson = ({ person, name }: Pick<Stranger, 'person' | 'name'>): string =>
  `${inline(person, 300)}${name === null ? '' : ` (${JSON.stringify(inline(name))})`}`;

export const howToAllow = (person: string): string => `To let them in: ${inline(allowCommand(person), 2000)}`;

export const describeStrangers = (strangers: Stranger[]): string =>
  strangers
    .map((stranger) => {
      const sent = stranger.messages > 0 ? plural(stranger.messages, 'message') : 'no message kept';
      return `Stranger ${describePerson(stranger)}: ${sent}, at ${localTime(stranger.lastAt)}. ${howToAllow(stranger.person)}`;
    })
    .join('\n');
