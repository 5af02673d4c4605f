import type { Pages } from './pages.ts';
import { Sentence } from './text.tsx';

interface Props {
  pages: Pages<unknown>;
  busy?: string;
  empty?: string;
  more: string;
}

/** What stands at the open end of a list. The button stays while it works, and so keeps the keyboard's focus. */
export function ListEnd({ pages, busy = 'Reading…', empty, more }: Props) {
  if (pages.problem) {
    return (
      <p role="alert">
        <Sentence text={pages.problem} />
      </p>
    );
  }
  if (pages.more) {
    return (
      <button class="more" onClick={pages.more}>
        {pages.busy ? busy : more}
      </button>
    );
  }
  const text = pages.busy ? busy : pages.items?.length === 0 && empty;
  return text ? (
    <p class="empty" role="status">
      {text}
    </p>
  ) : null;
}
