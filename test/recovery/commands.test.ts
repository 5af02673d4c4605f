import { MemoryLevel } from 'memory-level';
import { openStore } from '../../index.ts';
import { Room, ScriptedModel } from '../../testing/index.ts';
import { filter, firstValueFrom } from 'rxjs';
import { newFolder, startHost } from '../store/folders.ts';

const traced = (host, type) => firstValueFrom(host.traces$.pipe(filter((trace) => trace.type === type)));

describe.each([
  ['LevelDB', newFolder],
  ['a store in memory', () => new MemoryLevel({ storeEncoding: 'utf8' })],
])('on %s, prose that a stop left queued is posted once, whatever command came between', (_, newStore) => {
  test.each([['status'], ['mentions', 'm1'], ['findings'], ['drafts'], ['nudge', 'ada'], ['pause', 'ada']])(
    '%s',
    async (command, ...args) => {
      const room = new Room();
      const model = new ScriptedModel().script(() => (room.offline(), 'Queued.'));
      const options = {
        store: newStore(),
        mcpServers: { chat: { connect: room.connect } },
        agents: { ada: { model } },
      };
      const first = await startHost({ ...options, stopTimeoutMs: 200 });
      await room.ready();
      await Promise.all([traced(first, 'inference:completed'), room.mention('general')]);
      await first.stop();
      room.online();

      const { operator, close } = await openStore(options);
      await operator[command](...args);
      await close();

      const next = await startHost(options);
      await room.until(() => room.lines.length > 0);
      await next.stop();
      expect(room.lines).toEqual(['general: Queued.']);
      const again = await openStore(options);
      expect(await again.operator.drafts({ all: true })).toEqual([]);
      await again.close();
    },
  );
});
