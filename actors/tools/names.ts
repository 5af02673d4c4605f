import { asOffered } from '../../protocol/tool-names.ts';
import { digest } from '../../store/digest.ts';

const MAX_LENGTH = 64;

/** `server--tool` in the characters that every provider takes. One that is too long or is taken ends in a digest. */
export function offeredName(serverId: string, tool: string, isTaken: (name: string) => boolean): string {
  const plain = asOffered(`${serverId}--${tool}`);
  if (plain.length <= MAX_LENGTH && !isTaken(plain)) return plain;
  return `${plain.slice(0, MAX_LENGTH - 9)}_${digest(JSON.stringify([serverId, tool])).slice(0, 8)}`;
}
