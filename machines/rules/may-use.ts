import { OPERATOR } from '../../protocol/person.ts';
import { fits } from './fits.ts';

/** Whether a turn may run a tool that has these `onlyFor` lists. One that answers nobody has nobody's authority. */
export const mayUse = (lists: readonly string[][], people: readonly string[]): boolean =>
  lists.every(
    (list) =>
      people.length > 0 && people.every((person) => person === OPERATOR || list.some((name) => fits(name, person))),
  );
