import type { OpenOptions } from '../index.ts';
import type { Operator } from '../protocol/operator.ts';
import { warn } from './output.ts';

/** Runs `use` on the config's store: through its host if that is running, and otherwise in this process. */
export async function withOperator<T>(
  configPath: string,
  use: (operator: Operator, running: boolean) => Promise<T>,
  how: OpenOptions = {},
): Promise<T> {
  const [{ readStoreConfig }, { noStoreAt, openStore }] = await Promise.all([
    import('./config/read-config.ts'),
    import('../actors/host/open-store.ts'),
  ]);
  const config = await readStoreConfig(configPath);
  const store = await openStore(config, how);
  const folder = config.store as string;
  if (!store.existed)
    warn(how.ifMissing === 'create' ? `There was no store at ${folder}, so one has been made.` : noStoreAt(folder));
  try {
    return await use(store.operator, store.running);
  } finally {
    await store.close();
  }
}
