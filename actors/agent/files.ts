import { fileNotice } from '../../prompt/notices.ts';
import { inline, type Conversation } from '../../protocol/conversation.ts';
import { imageTypeOf } from '../../protocol/image-type.ts';
import { textPart, type FilePart, type ToolOutput } from '../../protocol/messages.ts';
import type { Rows } from '../../store/table.ts';
import { files } from '../../store/tables/files.ts';
import type { ServerSet } from '../servers/server.ts';

/** The files that an agent's tools have returned, which it can post by their ids. */
export class Files {
  constructor(
    private readonly agent: string,
    private readonly store: Pick<Rows, 'get' | 'put' | 'nextId'>,
    private readonly servers: ServerSet,
  ) {}

  /** Keeps each file of a result, and says so in it. Where no channel takes files, that would only cost tokens. */
  keep<Output extends ToolOutput>(output: Output): Output {
    const found = output.content.filter((part) => part.type !== 'text');
    if (found.length === 0 || !this.servers.servers.some(({ channels }) => channels.takesFiles)) return output;
    const lines = found.map((part) => {
      const id = `f${this.store.nextId()}`;
      const mimeType = part.type === 'image' ? imageTypeOf(part) : part.mimeType;
      const given = part.type === 'file' && inline(part.name?.split(/[/\\]/).at(-1) ?? '', 200);
      const name = given || `${part.type}.${/\/([a-z0-9]+)/.exec(mimeType)?.[1] ?? 'bin'}`;
      this.store.put(files.key(this.agent, id), { name, mimeType, data: part.data });
      return textPart(fileNotice(id, name));
    });
    return { ...output, content: [...lines, ...output.content] };
  }

  get(id: string): FilePart | undefined {
    const file = this.store.get(files.key(this.agent, id));
    return file && { type: 'file', ...file };
  }

  /** Why these cannot be posted there, if they cannot. */
  objection(ids: readonly string[], { serverId, channelId }: Conversation): string | undefined {
    const maxBytes = this.servers.server(serverId)?.channels.get(channelId)?.posting?.maxFileBytes;
    for (const id of ids) {
      const file = this.get(id);
      if (!file) return `there is no file "${inline(id)}"`;
      if (maxBytes === undefined) return 'that channel takes no files';
      if (Buffer.byteLength(file.data, 'base64') > maxBytes)
        return `file ${id} is over that channel's limit of ${maxBytes} bytes`;
    }
    return undefined;
  }
}
