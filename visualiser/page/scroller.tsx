import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

const NEAR_END_PX = 8;

/** So near the end of a feed, the reader is taken to be following it. */
export const isNearEnd = ({ scrollHeight, scrollTop, clientHeight }: Element): boolean =>
  scrollHeight - scrollTop - clientHeight < NEAR_END_PX;

/** A scroll's event waits for the next frame, so a render can come first, and must look for itself. */
export const hasScrolledUp = ({ scrollTop }: Element, from: number): boolean => scrollTop < from;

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
