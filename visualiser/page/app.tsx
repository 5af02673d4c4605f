import { AgentPicker } from './agent-picker.tsx';
import { useAnswer } from './ask.ts';
import { Charts } from './charts.tsx';
import { Controls } from './controls.tsx';
import { useCursor } from './cursor.ts';
import { Details } from './details.tsx';
import { RoomPanel } from './room-panel.tsx';
import { Search } from './search.tsx';
import { Timeline } from './timeline.tsx';

export function App() {
  const cursor = useCursor();
  const { source, at } = cursor;
  const shown = useAnswer('step', at && { agent: at.agent, seq: at.seq }, at?.last);
  const problem = cursor.problem ?? shown.problem;
  return (
    <>
      <header>
        <h1>
          <img src="icon.svg" alt="" /> Sayso
        </h1>
        <AgentPicker cursor={cursor} />
        <Controls cursor={cursor} />
        <Search cursor={cursor} />
      </header>
      {problem && (
        <p role="alert">
          {problem} <button onClick={() => location.reload()}>Reload</button>
        </p>
      )}
      <aside>
        {source?.hasRoom && <RoomPanel onSaid={cursor.follow} />}
        <Timeline cursor={cursor} />
      </aside>
      <main>
        <Charts view={shown.answer} />
        <Details view={shown.answer} cursor={cursor} />
      </main>
    </>
  );
}
