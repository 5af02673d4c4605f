import assert from 'node:assert/strict';
import { startEndpoint } from '../kit/endpoint.mjs';
import { bytesIn } from '../kit/measure.mjs';
import { PUBLISHED, QUESTION } from './turn.mjs';

/**
 * Opens a system, and gives `work` a way to take a turn, whose published text is checked. With a `wire`, the model is
 * an endpoint in that format. Without one, it is instant and in process.
 */
export async function drive({ system, ...options }, conversations, work) {
  const endpoint = options.wire && (await startEndpoint());
  const driver = await (await import(`./${system}.mjs`)).open({ ...options, origin: endpoint?.origin, conversations });
  let turns = 0;
  const turn = async (conversation, question = QUESTION) => {
    const texts = await driver.turn(conversation, question);
    assert.ok(
      texts.length === 2 && texts[0] === PUBLISHED[0] && texts[1] === PUBLISHED[1],
      `${system} published ${texts}`,
    );
    turns++;
  };
  const result = await work(turn, endpoint);
  await driver.close();
  endpoint?.close();
  return { ...result, bytesPerTurn: bytesIn(options.dir) / turns };
}
