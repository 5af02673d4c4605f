import { useEffect } from 'preact/hooks';
import { AgentPicker } from './agent-picker.tsx';
import { useAnswer } from './ask.ts';
import { Charts } from './charts.tsx';
import { Controls } from './controls.tsx';
import { useCursor } from './cursor.ts';
import { Details } from './details.tsx';
import { ZONE } from './format.ts';
import { useWindowEvent } from './hooks.ts';
import { Timeline } from './timeline.tsx';

interface Props {
  hasDrafts?: boolean;
  report: (problem: string | undefined) => void;
}

/** One agent's journal, a step at a time, on the charts. */
export function Steps({ hasDrafts, report }: Props) {
  const cursor = useCursor();
  const { at } = cursor;
  const shown = useAnswer('step', at && { agent: at.agent, seq: at.seq, zone: ZONE }, at?.last);
  const problem = cursor.problem ?? shown.problem;
  useEffect(() => {
    report(problem);
    return () => report(undefined);
  }, [problem]);
  // Whoever writes in the room wants to see what comes of it.
  useWindowEvent('submit', ({ target }) => (target as Element).closest('.room') && cursor.follow());

  return (
    <>
      <div class="toolbar">
        <AgentPicker cursor={cursor} />
        <Controls cursor={cursor} />
      </div>
      <Timeline cursor={cursor} />
      <main class="steps">
        <Charts view={shown.answer} />
        <Details view={shown.answer} cursor={cursor} hasDrafts={hasDrafts} />
      </main>
    </>
  );
}
