import { messageOf } from '../../protocol/errors.ts';
import { attachment, readAtMost } from '../kit/attachments.ts';
import type { Fields } from '../kit/rpc.ts';
import { unlessRefused, type Api } from './api.ts';
import { file as fileSchema, type SlackFile } from './schemas.ts';

const MAX_REDIRECTS = 3;

/** The token goes with each request, so each address is checked: a file may be a link to anywhere. */
async function download(api: Api, file: SlackFile, url: string | undefined, maxBytes: number) {
  const headers = { authorization: `Bearer ${api.account.token}` };
  for (let hops = 0; url && api.isOwn(url) && hops <= MAX_REDIRECTS; hops++) {
    const got = await api.fetch(url, { headers }, async (response) => ({
      status: response.status,
      location: response.headers.get('location'),
      isPage: response.headers.get('content-type')?.startsWith('text/html'),
      bytes: response.ok ? await readAtMost(response, maxBytes) : undefined,
    }));
    // Slack shows its sign-in page to a token that may not read the file.
    if (got.status === 200 && (!got.isPage || file.mimetype === 'text/html')) return got.bytes;
    if (!got.location) throw new Error(got.status === 200 ? 'Slack asked to sign in' : `Slack answered ${got.status}`);
    url = new URL(got.location, url).href;
  }
  return undefined;
}

/** A file by its name alone. */
export const referenceTo = ({ name, title, mimetype, size }: SlackFile): Promise<Fields> =>
  attachment({ name: name ?? title, mimeType: mimetype, sizeBytes: size }, () => Promise.resolve(undefined));

/** A file as a model can take it. An image that is too large is replaced by Slack's scaled copy. */
export async function fetchFile(api: Api, listed: SlackFile, log: (text: string) => void): Promise<Fields> {
  let file = listed;
  try {
    // In a channel that is shared with another organisation, a message has only the file's id.
    if (listed.file_access === 'check_file_info') {
      const info = await api.read(({ files }) => files.info({ file: listed.id ?? '' })).catch(unlessRefused);
      file = fileSchema.parse(info?.file ?? listed);
    }
    const described = { name: file.name ?? file.title, mimeType: file.mimetype };
    const from = (url?: string) => (maxBytes: number) => download(api, file, url, maxBytes);
    const whole = await attachment({ ...described, sizeBytes: file.size }, from(file.url_private));
    const scaled = !whole.data && file.thumb_1024 ? await attachment(described, from(file.thumb_1024)) : undefined;
    return scaled?.data ? scaled : whole;
  } catch (error) {
    // In an outage the message is read again later, but one file must not hold up every channel. This tells which it is.
    await api.read(({ auth }) => auth.test());
    log(`a file could not be fetched, so only its name is shown: ${messageOf(error)}`);
    return referenceTo(file);
  }
}
