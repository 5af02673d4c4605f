import type { Link, LinkListener } from '../../protocol/link.ts';
import type { RpcSession, Wire } from './rpc.ts';

/** A promise, because fake timers replace `queueMicrotask`. */
const soon = (callback: () => void) => Promise.resolve().then(callback);

/** Messages cross by microtask and as JSON, so they keep their order and share no object. */
export function linkInMemory(listener: LinkListener, accept: (wire: Wire) => RpcSession): Link {
  const session = accept({
    send: (json) => void soon(() => listener.message(JSON.parse(json))),
    drop: (reason) => void soon(() => listener.closed(reason)),
  });
  return {
    send(message) {
      const json = JSON.stringify(message);
      void soon(() => session.receive(JSON.parse(json)));
    },
    close: () => soon(() => session.end()),
  };
}
