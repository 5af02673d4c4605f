/** Apart from `messages.ts`, which the page imports, since it needs Node. */
import { textPart, type FilePart, type TextPart } from './messages.ts';

export const asText = ({ name, data }: FilePart): TextPart =>
  textPart(`(file ${JSON.stringify(name ?? '')}:)\n${new TextDecoder().decode(Buffer.from(data, 'base64'))}`);
