import type { Operator } from '../protocol/operator.ts';

/** Runs `use` on the config's store: through its host if that is running, and otherwise in this process. */
export async function withOperator<T>(
  configPath: string,
  use: (operator: Operator, running: boolean) => Promise<T>,
): Promise<T> {
  const [{ readStoreConfig }, { openStore }] = await Promise.all([
    import('./config/read-config.ts'),
    import('../index.ts'),
  ]);
  const store = await openStore(await readStoreConfig(configPath));
  try {
    return await use(store.operator, store.running);
  } finally {
    await store.close();
  }
}
