import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';

function useLatest<T>(value: T) {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}

/** Runs `work` again `ms` after each run has ended, while `enabled` and the page is in sight. */
export function useRepeat(ms: number, enabled: boolean, work: () => unknown): void {
  const latest = useLatest(work);
  useEffect(() => {
    let running = enabled;
    void (async () => {
      while (running) {
        await new Promise((resolve) => setTimeout(resolve, ms));
        if (running && !document.hidden) await latest.current();
      }
    })();
    return () => void (running = false);
  }, [enabled, ms]);
}

export function useWindowEvent<Type extends keyof WindowEventMap>(
  type: Type,
  listener: (event: WindowEventMap[Type]) => void,
): void {
  const latest = useLatest(listener);
  useLayoutEffect(() => {
    const listen = (event: WindowEventMap[Type]) => latest.current(event);
    addEventListener(type, listen);
    return () => removeEventListener(type, listen);
  }, [type]);
}
