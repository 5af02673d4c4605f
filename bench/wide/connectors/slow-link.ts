import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A TCP proxy to `url` that holds all bytes for half of `roundTripMs` each way. A new connection costs nothing. */
export async function slowLink(url: string, roundTripMs: number) {
  const target = new URL(url);
  const later = (step) => setTimeout(step, roundTripMs / 2);
  const relay = (from, to) =>
    from
      .on('data', (bytes) => later(() => to.write(bytes)))
      .on('close', () => later(() => to.end()))
      .on('error', () => {});
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    relay(near, far);
    relay(far, near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: url.replace(target.host, `127.0.0.1:${server.address().port}`), close: () => server.close() };
}
