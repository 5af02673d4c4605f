import { FakeHomeserver } from './fake-homeserver.ts';
import { Person } from './person.ts';

/**
 * The URL of a real homeserver on which anyone may register. Without it, the tests run against the fake.
 *
 *     SAYSO_TEST_HOMESERVER=http://127.0.0.1:8008 npx jest test/matrix
 */
const REAL = process.env.SAYSO_TEST_HOMESERVER?.replace(/\/$/, '');

const fake = REAL ? undefined : new FakeHomeserver();
export const homeserver = { url: REAL };

beforeAll(async () => void (homeserver.url ??= await fake.listen()));
afterAll(() => fake?.close());

/** A new account for each name, so that no test sees another's rooms. */
export const people = (...names) => Promise.all(names.map((name) => Person.register(homeserver.url, name)));
