import type { Host, HostOptions, Reloaded } from '../../index.ts';
import { oneAtATime } from '../../store/one-at-a-time.ts';
import { withNewEnvFile } from './env-file.ts';
import { readConfig } from './read-config.ts';

/** Reads a host's files again and applies them. One reload runs at a time, so the newest files always win. */
export function reloader(file: string, host: Host, applied: (options: HostOptions) => void): () => Promise<Reloaded> {
  const reload = () =>
    withNewEnvFile(file, async () => {
      const options = await readConfig(file);
      const reloaded = await host.reload(options);
      applied(options);
      return reloaded;
    });
  const inTurn = oneAtATime();
  return () => inTurn(reload);
}
