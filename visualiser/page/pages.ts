import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Page } from '../../protocol/search.ts';
import { problemOf } from './ask.ts';
import { useConnection, useWhileLive } from './connection.ts';
import { useWindowEvent } from './hooks.ts';
import { Unreachable } from './request.ts';

const REFRESH_MS = 500;
/** A list rests this many times as long as it took to read, so that an open page takes little of its host's time. */
const REST = 5;
/** One slow read, such as the first after an upgrade, must not stop a list for minutes. */
const LONGEST_REST_MS = 2000;
/** A list that is left open grows no longer than this by itself. */
const MOST_KEPT = 400;

interface Options<Item> {
  read: (page: { cursor?: string; limit: number }) => Promise<Page<Item>>;
  limit: number;
  /** Whether to read it again and again while the host runs. */
  live?: boolean;
  /** Items may lie far apart, so the first is asked for alone. */
  isSparse?: boolean;
  /** With this, a refresh keeps the oldest items as new ones come in front of them. */
  keyOf?: (item: Item) => string;
  /** Whether these items are not yet enough, though they fill a page. */
  needsMore?: (items: Item[]) => boolean;
}

export interface Pages<Item> {
  /** Absent until the first page has come. */
  items?: Item[];
  problem?: string;
  busy: boolean;
  /** Reads one more page. Absent at the end. */
  more?: () => void;
}

/**
 * A list that is read a page at a time. A refresh reads all of it again, since any item may have changed or been
 * erased. The list belongs to its component: give that a `key` to show another.
 */
export function usePages<Item>({ read, limit, live = false, isSparse, keyOf, needsMore }: Options<Item>): Pages<Item> {
  const [shown, show] = useState<Partial<Page<Item>> & { problem?: string; busy: boolean }>({ busy: true });
  const reading = useRef({ run: 0, wanted: limit, restsUntil: 0 }).current;
  const { returns } = useConnection();

  /** Pages may be short or empty. A refresh is shown only when it is whole, and anything else as it comes. */
  async function load(start: Page<Item>, isRefresh: boolean): Promise<void> {
    const [run, began] = [++reading.run, performance.now()];
    reading.restsUntil = Infinity;
    const before = shown.items ?? [];
    let list = start;
    try {
      for (let busy = true; busy;) {
        const lacking = isSparse && list.items.length === 0 ? 1 : reading.wanted - list.items.length;
        const { items, next } = await read({
          cursor: list.next,
          limit: lacking > 0 ? Math.min(lacking, limit) : limit,
        });
        if (run !== reading.run) return;
        list = { items: [...list.items, ...items], next };
        if (isRefresh && keyOf && before[0]) {
          const added = list.items.map(keyOf).indexOf(keyOf(before[0]));
          reading.wanted = Math.max(reading.wanted, Math.min(before.length + added, MOST_KEPT));
        }
        busy = next !== undefined && (list.items.length < reading.wanted || needsMore?.(list.items) === true);
        if (!busy || !isRefresh) show({ ...list, busy });
      }
    } catch (error) {
      if (run !== reading.run) return;
      show((last) => ({ ...last, busy: false, problem: error instanceof Unreachable ? undefined : problemOf(error) }));
    }
    reading.restsUntil = performance.now() + Math.min(REST * (performance.now() - began), LONGEST_REST_MS);
  }

  const refresh = () => load({ items: [] }, shown.items !== undefined);

  function more(): void {
    if (shown.busy) return;
    reading.wanted = shown.items!.length + limit;
    show({ ...shown, busy: true });
    void load({ items: shown.items!, next: shown.next }, false);
  }

  useLayoutEffect(() => {
    void refresh();
    return () => void reading.run++;
  }, [returns]);
  useWhileLive(REFRESH_MS, () => performance.now() >= reading.restsUntil && refresh(), live);
  // A stopped store is not polled, but a command may have changed it.
  useWindowEvent('focus', () => live && reading.restsUntil < Infinity && void refresh());
  return {
    items: shown.items,
    problem: shown.problem,
    busy: shown.busy,
    more: shown.next === undefined ? undefined : more,
  };
}
