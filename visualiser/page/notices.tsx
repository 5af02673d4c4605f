import { useConnection } from './connection.ts';

/** What holds for the whole page: a lost connection, a host that is down, a redacted log, and the last `problem`. */
export function Notices({ problem, redacted }: { problem?: string; redacted?: boolean }) {
  const { state } = useConnection();
  return (
    <div class="notices">
      {state === 'unreachable' && (
        <p role="alert">
          The visualiser does not answer, so this may be out of date. The page keeps trying. A visualiser that has been
          started again has a new URL.
        </p>
      )}
      {state === 'stopped' && <p role="status">The host is not running. The page goes on when it is back.</p>}
      {redacted && <p role="status">This log is redacted: it holds no words, and every name is a pseudonym.</p>}
      {problem && state !== 'unreachable' && (
        <p role="alert">
          {problem} <button onClick={() => location.reload()}>Reload</button>
        </p>
      )}
    </div>
  );
}
