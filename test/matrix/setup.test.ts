import { check } from '../../connectors/matrix/setup.ts';
import { homeserver, people } from './homeserver.ts';

test('the check of a token names its account, or says that it is rejected', async () => {
  const [ada] = await people('ada');
  expect((await check({ url: homeserver.url, token: ada.token })).name).toBe(ada.id);
  await expect(check({ url: homeserver.url, token: 'made-up' })).rejects.toThrow('rejects the token');
});
