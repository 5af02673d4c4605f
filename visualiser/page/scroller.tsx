import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** A panel that goes back to its top when its `subject` changes. */
export function Scroller({ subject, children }: { subject: string; children: ComponentChildren }) {
  const panel = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => panel.current!.scrollTo(0, 0), [subject]);
  return (
    <div class="scrolls" ref={panel}>
      {children}
    </div>
  );
}
