import { AgentPicker } from './agent-picker.tsx';
import { useAnswer } from './ask.ts';
import { Charts } from './charts.tsx';
import { useConnectionChecks } from './connection.ts';
import { Controls } from './controls.tsx';
import { useCursor } from './cursor.ts';
import { Details } from './details.tsx';
import { ZONE } from './format.ts';
import { Notices } from './notices.tsx';
import { RoomPanel } from './room-panel.tsx';
import { Search } from './search.tsx';
import { Timeline } from './timeline.tsx';

export function App() {
  useConnectionChecks();
  const cursor = useCursor();
  const { source, at } = cursor;
  const shown = useAnswer('step', at && { agent: at.agent, seq: at.seq, zone: ZONE }, at?.last);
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
      <Notices problem={cursor.problem ?? shown.problem} redacted={source?.redacted} />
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
