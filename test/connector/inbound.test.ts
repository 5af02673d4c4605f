import { readBackscroll } from '../../adapters/mcpl/connector.ts';
import { MAX_CONTENT_BYTES } from '../../protocol/mcpl-limits.ts';
import { message, nested, settle, started, text } from './rig.ts';

const refusing = (refusal) => ({ admit: async () => [{ accepted: false, refusal, reason: 'no' }] });

describe('channels/incoming', () => {
  it('admits a batch in one call, and refuses a bad message alone', async () => {
    const admit = jest.fn(async () => [
      { accepted: false, refusal: 'unknown_channel', reason: 'where?' },
      { accepted: true, coalesce: { outcome: 'first' } },
    ]);
    const { server } = await started({ host: { admit } });
    const results = await server.incoming(
      message({ messageId: 'a' }),
      message({ messageId: 'b', content: 7 }),
      null,
      message({ messageId: 'c', metadata: nested(61) }),
      message({ messageId: 'd', threadId: {} }),
      message({ messageId: 'e', metadata: nested(60) }),
    );
    expect(admit.mock.calls.map(([items]) => items.map(({ messageId }) => messageId))).toEqual([['a', 'e']]);
    expect(results).toMatchObject([
      { messageId: 'a', accepted: false, refusal: 'unknown_channel', retryable: false },
      { messageId: 'b', accepted: false, refusal: 'invalid', reason: expect.stringMatching(/^content: /) },
      { messageId: '', accepted: false, refusal: 'invalid' },
      { messageId: 'c', accepted: false, reason: expect.stringContaining('64 levels') },
      { messageId: 'd', accepted: false, reason: expect.stringMatching(/^threadId: /) },
      { messageId: 'e', accepted: true, coalesce: { outcome: 'first' } },
    ]);
  });

  it('reads notifications with nulls, numbers and no tags, in order and without answering', async () => {
    const { server, host } = await started();
    const body = Object.freeze(
      message({
        messageId: 12,
        threadId: null,
        eventId: null,
        coalesce: null,
        tags: null,
        author: { id: 7, name: null },
        timestamp: '',
      }),
    );
    server.notify('channels/register', { channels: [{ id: 'loft' }] });
    server.notify('channels/incoming', { messages: [body] });
    expect(host.calls.slice(-2).map(([name]) => name)).toEqual(['channelsChanged', 'admit']);
    expect(host.seen('admit')).toEqual([
      [
        {
          channelId: 'loft',
          messageId: '12',
          author: { id: '7' },
          timestamp: '',
          content: text('Hello'),
          tags: [],
          metadata: {},
          body,
        },
      ],
    ]);
    await settle();
    expect(server.frames.filter(({ method }) => !method)).toEqual([]);
  });

  it('reads media, and turns what it cannot show into references', async () => {
    const { server, host } = await started();
    const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' };
    await server.incoming(
      message({
        content: [
          image,
          { ...image, data: 'not base64!' },
          { type: 'resource', uri: 'tg://1', name: 'a.pdf', sizeBytes: -1 },
          { ...image, uri: 'https://x/private', disposition: 'never' },
          { type: 'hologram' },
        ],
      }),
    );
    expect(host.seen('admit')[0][0].content).toEqual([
      image,
      { type: 'reference', kind: 'image', mimeType: 'image/png' },
      { type: 'reference', kind: 'resource', uri: 'tg://1', name: 'a.pdf' },
      { type: 'reference', kind: 'image', mimeType: 'image/png' },
      { type: 'reference', kind: 'hologram' },
    ]);
  });

  it.each([
    ['no eventId', { coalesce: { key: 'k' } }],
    ['a channel scope', { eventId: 'e', coalesce: { key: 'k', channelId: 'loft' } }],
    ['deferral', { eventId: 'e', coalesce: { key: 'k', deferred: true } }],
    ['no key', { eventId: 'e', coalesce: {} }],
  ])('refuses a coalesced message with %s', async (_, more) => {
    const { server } = await started();
    expect(await server.incoming(message(more))).toMatchObject([{ accepted: false, reason: 'coalesce_invalid' }]);
  });

  it('refuses the whole request when it is no batch, is not granted or cannot be stored', async () => {
    const errorOf = async (options, messages = [message()]) =>
      (await (await started(options)).server.request('channels/incoming', { messages })).error;
    expect(await errorOf({}, 7)).toMatchObject({ code: -32602 });
    expect(await errorOf({}, Array(100_001).fill(0))).toMatchObject({
      code: -32602,
      message: expect.stringContaining('100,000'),
    });
    expect(await errorOf({ config: { deny: ['channels.incoming'] } })).toMatchObject({
      code: -32002,
      data: { capability: 'channels.incoming' },
    });
    expect(await errorOf({ host: { admit: () => Promise.reject(new Error('disk')) } })).toMatchObject({
      code: -32030,
      data: { refusal: 'unavailable', retryable: true },
    });
  });
});

describe('push/event', () => {
  it.each([
    ['key', { key: '' }],
    ['key', { key: 'é'.repeat(129) }],
    ['retract', { key: 'k', retract: true, deferred: true }],
    ['retract', { key: 'k', retract: true, initial: true }],
    ['deferred', { key: 'k', deferred: 'yes' }],
    ['data', { key: 'k', data: 1 }],
    ['data', { key: 'k', deferred: true, data: 'x'.repeat(4095) }],
    ['channelId', { key: 'k', channelId: 'elsewhere' }],
  ])('names a bad coalesce.%s', async (field, coalesce) => {
    const { server, host } = await started();
    const { error } = await server.push({ coalesce, origin: { mcplChannelId: 'loft' } });
    expect([error.code, error.data.field, host.seen('admit')]).toEqual([-32602, `coalesce.${field}`, []]);
  });

  it('lets only silent ticks, retractions and deferred notices be empty', async () => {
    const { server } = await started();
    const accepts = async (more) => 'result' in (await server.push({ payload: { content: [] }, ...more }));
    expect(await accepts({ origin: { source: 'heartbeat', silent: true } })).toBe(true);
    expect(await accepts({ coalesce: { key: 'k', retract: true } })).toBe(true);
    expect(await accepts({ coalesce: { key: 'é'.repeat(128), deferred: true, data: 'x'.repeat(4094) } })).toBe(true);
    expect(await accepts({ origin: { source: 'heartbeat' } })).toBe(false);
    expect(await accepts({ payload: { content: text(' \n') } })).toBe(false);
  });

  it('takes content of exactly the advertised size, and no more', async () => {
    const { server } = await started();
    const fits = 'x'.repeat(MAX_CONTENT_BYTES - JSON.stringify(text('')).length);
    expect((await server.push({ payload: { content: text(fits) } })).result).toEqual({ accepted: true });
    const tooLarge = { refusal: 'too_large', limitBytes: MAX_CONTENT_BYTES };
    expect((await server.push({ payload: { content: text(`${fits}x`) } })).error).toMatchObject({
      code: -32031,
      data: tooLarge,
    });
    expect(await server.incoming(message({ content: text(`${fits}x`) }))).toMatchObject([tooLarge]);
  });

  it.each([
    ['unknown_channel', -32023],
    ['not_permitted', -32017],
    ['unavailable', -32030],
    ['invalid', -32602],
    ['too_large', -32031],
  ])("gives the host's %s as %d when it is scoped to a channel", async (refusal, code) => {
    const { server } = await started({ host: refusing(refusal) });
    expect((await server.push({ coalesce: { key: 'k', channelId: 'loft' } })).error).toMatchObject({
      code,
      data: { refusal },
    });
  });

  it("gives the host's own policy as a result when it is scoped to no channel", async () => {
    const { server } = await started({ host: refusing('not_permitted') });
    expect((await server.push()).result).toEqual({
      accepted: false,
      refusal: 'not_permitted',
      reason: 'no',
      retryable: false,
    });
  });

  it('needs a declared set, shallow nesting, and channels.incoming for a channel scope', async () => {
    const manifest = { pushEvents: true, featureSets: { chat: { uses: ['pushEvents'] } } };
    const { server, connector } = await started({ manifest });
    expect((await server.push({ featureSet: 'other' })).error.code).toBe(-32003);
    expect((await server.push({ origin: nested(63) })).error.message).toContain('64 levels');
    expect((await server.push({ coalesce: { key: 'k', channelId: 'loft' } })).error.data.capability).toBe(
      'channels.incoming',
    );
    server.listener.closed('gone');
    expect([
      connector.mayPush('chat', false),
      connector.mayPush('chat', true),
      connector.mayPush('other', false),
    ]).toEqual([true, false, false]);
  });
});

describe('channels', () => {
  const wire = {
    id: 'loft',
    type: 'pigeon',
    label: '#loft',
    direction: 'inbound',
    address: { n: 1 },
    capabilities: { publish: { target: 'exact' }, history: { maxMessages: 80 } },
  };
  const { capabilities, ...plain } = wire;
  const read = { ...plain, target: 'exact', maxHistory: capabilities.history.maxMessages };

  it('are judged one by one', async () => {
    const channelsChanged = jest.fn(async () => new Map([['full', 'too many']]));
    const { server } = await started({ host: { channelsChanged } });
    const channels = [
      wire,
      { id: 'odd', direction: 'sideways' },
      { id: 'full', capabilities: { publish: { target: 'near' } } },
    ];
    expect((await server.request('channels/register', { channels })).result.results).toEqual([
      { id: 'loft', accepted: true },
      { id: 'odd', accepted: false, reason: expect.stringMatching(/^direction: /) },
      { id: 'full', accepted: false, reason: 'too many' },
    ]);
    const full = { id: 'full', type: 'chat', label: 'full', direction: 'bidirectional' };
    expect(channelsChanged.mock.calls).toEqual([[{ upserted: [read, full], removed: [], whole: true }]]);
  });

  it('change by notification, with a diagnostic for a descriptor that is refused', async () => {
    const { server, host } = await started();
    server.notify('channels/changed', { added: [{}], updated: [wire], removed: ['old'] });
    expect(host.seen('channelsChanged')).toEqual([{ upserted: [read], removed: ['old'], whole: false }]);
    expect(await host.until('diagnostic')).toMatch(/was refused: id: /);
  });

  it('are listed as they were registered', async () => {
    const { server } = await started({ host: { descriptors: () => [read] } });
    expect((await server.request('channels/list')).result).toEqual({ channels: [wire] });
  });

  it('give the valid messages of their backscroll', () => {
    expect(
      readBackscroll({ history: [message(), 7, message({ messageId: 'm2' })] }).map(({ messageId }) => messageId),
    ).toEqual(['m1', 'm2']);
    expect([readBackscroll(null), readBackscroll({ history: 'none' })]).toEqual([[], []]);
  });
});
