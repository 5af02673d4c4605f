import { fieldsOf, stringsOf } from '../../protocol/mcpl-fields.ts';
import { IMAGE_TYPES } from '../../protocol/messages.ts';
import { attachment, MAX_MEDIA_BYTES, type Attached } from '../kit/attachments.ts';
import { Unavailable } from '../kit/platform.ts';
import type { Fields } from '../kit/rpc.ts';
import { client, type Homeserver } from './homeserver.ts';

const THUMBNAIL = { width: 1600, height: 1600, method: 'scale' };
/** The grammar that the specification gives, which leaves no way to name another path. */
const MXC = /^mxc:\/\/([\w[][\w.:[\]-]*)\/([\w-]+)$/;

function describeFile(content: Fields): Attached {
  const { mimetype, size } = fieldsOf(content.info);
  const [name] = stringsOf([content.filename, content.body]);
  const [mimeType] = stringsOf([mimetype]);
  return { name, mimeType, sizeBytes: typeof size === 'number' ? size : undefined };
}

/** An attachment by its name alone. */
export const referenceTo = (content: Fields): Fields => ({ type: 'file', ...describeFile(content) });

/** An attachment as a model can take it. Of an image, that may be a scaled copy. Only the homeserver is asked. */
export async function fetchFile(
  homeserver: Homeserver,
  content: Fields,
  isImage: boolean,
  log: (text: string) => void,
): Promise<Fields> {
  const [, server, id] = MXC.exec(typeof content.url === 'string' ? content.url : '') ?? [];
  if (!server || !id) return referenceTo(content);
  const file = describeFile(content);
  const original = client`/v1/media/download/${server}/${id}`;
  try {
    if (!isImage) return await attachment(file, async (max) => (await homeserver.download(original, {}, max))?.bytes);
    for (const [path, query] of [[original], [client`/v1/media/thumbnail/${server}/${id}`, THUMBNAIL]] as const) {
      const image = await homeserver.download(path, query, MAX_MEDIA_BYTES);
      if (image && IMAGE_TYPES.includes(image.type))
        return { type: 'image', name: file.name, mimeType: image.type, data: image.bytes.toString('base64') };
    }
  } catch (error) {
    // In an outage the message is read again later. One file that cannot be had must not hold up every room.
    // Another request tells the two apart.
    if (error instanceof Unavailable) throw error;
    await homeserver.whoami();
    log(`a file could not be fetched, so only its name is shown: ${(error as Error).message}`);
  }
  return referenceTo(content);
}
