import { fieldsOf, stringsOf } from '../../protocol/mcpl-fields.ts';
import { IMAGE_TYPES, MAX_IMAGE_CHARS } from '../../protocol/messages.ts';
import { Unavailable } from '../kit/platform.ts';
import type { Fields } from '../kit/rpc.ts';
import { client, type Homeserver } from './homeserver.ts';
import { whoami } from './schemas.ts';

const MAX_IMAGE_BYTES = (MAX_IMAGE_CHARS * 3) / 4;
const THUMBNAIL = { width: 1600, height: 1600, method: 'scale' };
/** The grammar that the specification gives, which leaves no way to name another path. */
const MXC = /^mxc:\/\/([\w[][\w.:[\]-]*)\/([\w-]+)$/;

/** An attachment by its name alone. */
export function referenceTo(content: Fields): Fields {
  const { mimetype, size } = fieldsOf(content.info);
  const [name] = stringsOf([content.filename, content.body]);
  const [mimeType] = stringsOf([mimetype]);
  return { type: 'file', name, mimeType, sizeBytes: typeof size === 'number' ? size : undefined };
}

/** An image as a model can take it: the original, or else a scaled copy. Only the homeserver is asked. */
export async function fetchImage(
  homeserver: Homeserver,
  content: Fields,
  log: (text: string) => void,
): Promise<Fields> {
  const [, server, id] = MXC.exec(typeof content.url === 'string' ? content.url : '') ?? [];
  if (!server || !id) return referenceTo(content);
  const sources = [
    { path: client`/v1/media/download/${server}/${id}` },
    { path: client`/v1/media/thumbnail/${server}/${id}`, query: THUMBNAIL },
  ];
  try {
    for (const { path, query } of sources) {
      const file = await homeserver.download(path, query, MAX_IMAGE_BYTES);
      if (file && IMAGE_TYPES.includes(file.type))
        return { type: 'image', mimeType: file.type, data: file.bytes.toString('base64') };
    }
  } catch (error) {
    // In an outage the message is read again later. One file that cannot be had must not hold up every room.
    // Another request tells the two apart.
    if (error instanceof Unavailable) throw error;
    await homeserver.json(whoami, client`/v3/account/whoami`);
    log(`an image could not be fetched, so only its name is shown: ${(error as Error).message}`);
  }
  return referenceTo(content);
}
