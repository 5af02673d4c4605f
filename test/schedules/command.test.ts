import { join } from 'node:path';
import { openStore } from '../../index.ts';
import { Project } from '../cli/project.ts';

jest.setTimeout(120_000);

let project;
beforeEach(() => (project = new Project()));
afterEach(() => project.dispose());

test('schedules are listed and cancelled on a running and on a stopped host', async () => {
  await project.configure({ agent: { schedules: [{ cron: '@yearly', to: '#ops', note: 'Happy new year.' }] } });
  const host = await project.run();
  const { operator } = await openStore({ store: join(project.folder, 'data') });
  const add = (note) => operator.addSchedule('ada', { surface: 'desk', inSeconds: 3600, note });
  const [first, second] = [await add('The kettle.'), await add('The oven.')];
  expect((await project.sayso('schedules list')).stdout).toMatch(
    /@yearly +#ops +Happy new year[^]*once.*kettle[^]*oven/,
  );
  expect((await project.sayso(`schedules cancel ${first.id}`)).status).toBe(0);
  host.child.kill('SIGTERM');
  await host.closed;
  expect((await project.sayso(`schedules cancel ${first.id}`)).status).toBe(1);
  expect((await project.sayso(`schedules cancel ${second.id}`)).status).toBe(0);
  expect(JSON.parse((await project.sayso('schedules list --json')).stdout)).toMatchObject([{ by: 'config' }]);
});
