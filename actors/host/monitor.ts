import { servePages, type Page } from '../../adapters/serve-pages.ts';
import { messageOf, Refused, StoreError } from '../../protocol/errors.ts';
import type { Outlets } from '../outlets.ts';
import { createMetrics, type Measured } from './metrics.ts';

/**
 * Serves `/healthz` and `/metrics`. `ready` gives the host's parts, or throws while it takes no input. A provider or a
 * server that is down leaves the host healthy, since a restart would mend neither. Resolves to a function that stops.
 */
export async function monitor(port: number, outlets: Outlets, ready: () => Measured): Promise<() => Promise<void>> {
  const metrics = createMetrics(outlets);
  const whenReady = (page: (host: Measured) => Page | Promise<Page>) => () => {
    let host;
    try {
      host = ready();
    } catch (error) {
      const why = error instanceof StoreError ? 'The store cannot be written.' : messageOf(error);
      return { status: 503, body: `${why}\n` };
    }
    return page(host);
  };
  const pages = new Map([
    ['/healthz', whenReady(() => ({ status: 200, body: 'ok\n' }))],
    ['/metrics', whenReady(async (host) => ({ status: 200, type: metrics.type, body: await metrics.read(host) }))],
  ]);
  return servePages(port, pages).catch((error: unknown) => {
    throw new Refused(`metricsPort ${port} cannot be used. Is another host running? ${messageOf(error)}`);
  });
}
