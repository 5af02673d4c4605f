import { down, FaultProxy, html, redirect } from './fault-proxy.ts';
import { atEnd, garden, plant, SEND } from './garden.ts';
import { inThread, mention, replyTo } from './person.ts';

const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

const image = (url) => ({
  msgtype: 'm.image',
  url,
  filename: 'leaf.png',
  info: { mimetype: 'image/png', size: PNG.length },
});
const files = ({ prompt }) => prompt.flatMap(({ content }) => content).filter(({ type }) => type === 'file');

describe('who is addressed', () => {
  test('chatter and mentions of others are not answered, but are read with the next mention', async () => {
    const g = await garden();
    await g.noor.say(g.room, 'Nice weather');
    await g.seen(await g.noor.say(g.room, 'Tam, the hose?', mention(g.tam)));
    expect(g.model.requests).toEqual([]);
    await g.ask('Q1');
    expect(await g.answers(1)).toEqual(['A1']);
    expect(g.heard).toEqual(['Nice weather', 'Tam, the hose?', 'Q1']);
  });

  test('the agent does not hear its own posts', async () => {
    const g = await garden();
    await g.ask('Q1');
    await g.seen((await g.posts(1))[0].id);
    await g.ask('Q2');
    await g.posts(2);
    expect(g.heard).toEqual(['Q1', 'Q2']);
  });

  test.each([
    ['has no name', {}],
    ['was opened as a direct chat', { name: 'us', is_direct: true }],
  ])('a room of two that %s needs no mention', async (_, options) => {
    const g = await garden();
    const room = await g.noor.createRoom([g.ada], options);
    await g.joined(room);
    await g.noor.say(room, 'Q1');
    expect(await g.answers(1, room)).toEqual(['A1']);
  });

  test('a named room of two needs a mention', async () => {
    const g = await plant();
    await g.tam.leave(g.room);
    await g.start();
    await g.seen(await g.noor.say(g.room, 'Q1'));
    expect(g.model.requests).toEqual([]);
  });

  test('a direct chat needs mentions once a third person is in it', async () => {
    const g = await garden();
    const room = await g.noor.createRoom([g.ada], { is_direct: true });
    await g.joined(room);
    await g.noor.invite(room, g.tam);
    await g.tam.join(room);
    await g.seen(await g.noor.say(room, 'Q1'));
    expect(g.model.requests).toEqual([]);
  });

  test("a reply to the agent's post addresses it, and a reply to somebody else's does not", async () => {
    const g = await garden();
    const question = await g.ask('Q1');
    const [post] = await g.posts(1);
    await g.seen(await g.tam.say(g.room, 'Good question', replyTo(question)));
    expect(g.model.requests).toHaveLength(1);
    await g.noor.say(g.room, 'Q2', replyTo(post.id));
    expect(await g.answers(2)).toEqual(['A1', 'A2']);
  });

  test("a thread's fallback reply to the agent's post does not address it", async () => {
    const g = await plant();
    const root = await g.ada.say(g.room, 'Posted long ago');
    await g.start();
    await g.seen(await g.noor.say(g.room, 'Q1', inThread(root)));
    expect(g.model.requests).toEqual([]);
  });

  test("an older client's quotation is dropped from a reply, and a person's own is kept", async () => {
    const g = await garden();
    const root = await g.tam.say(g.room, 'Beans');
    await g.noor.say(g.room, `> <${g.tam.id}> Beans\n\nYes`, replyTo(root));
    await g.ask('> Sow in May\n\nQ1', inThread(root));
    await g.posts(1);
    expect(g.heard.filter(Boolean)).toEqual(['Beans', 'Yes', '> Sow in May', 'Q1']);
  });

  test("the agent's id in the text is a mention, and a longer id that begins with it is not", async () => {
    const g = await garden();
    await g.seen(await g.noor.say(g.room, `Ask ${g.ada.id}.uk instead`));
    expect(g.model.requests).toEqual([]);
    await g.noor.say(g.room, `Q1, ${g.ada.id}.`);
    expect(await g.answers(1)).toEqual(['A1']);
  });

  test('a display name is a mention only from a client that lists no mentions', async () => {
    const g = await garden();
    await g.seen(await g.noor.say(g.room, `I like ${g.ada.name}`));
    expect(g.model.requests).toEqual([]);
    await g.noor.say(g.room, `${g.ada.name}: Q1`, { 'm.mentions': undefined });
    expect(await g.answers(1)).toEqual(['A1']);
  });

  test('a notice is from a bot, and a text is not', async () => {
    const g = await garden();
    await g.tam.say(g.room, 'Build passed', { msgtype: 'm.notice' });
    await g.ask('Q1');
    await g.posts(1);
    const headers = g.model.requests[0].text.match(/^\[message\].*/gm);
    expect(headers.map((header) => /\bbot\b/.test(header))).toEqual([true, false]);
  });
});

describe('edits, redactions and reactions', () => {
  test('an unread message is replaced by its edit', async () => {
    const g = await garden();
    await g.unread(async () => g.noor.edit(g.room, await g.ask('Q1'), 'Q2', mention(g.ada)));
    expect(await g.answers(1)).toEqual(['A2']);
    expect(g.heard).toEqual(['Q2']);
  });

  test('an unread message that is redacted leaves no mark', async () => {
    const g = await garden();
    await g.unread(async () => {
      const id = await g.ask('Q1');
      await g.seen(id);
      return (await g.noor.redact(g.room, id)).event_id;
    });
    await g.ask('Q2');
    expect(await g.answers(1)).toEqual(['A2']);
    expect(g.heard).toEqual(['Q2']);
  });

  test('a message that has been read stays, and its edit and redaction are noted after it', async () => {
    const g = await garden();
    const [kept, removed] = [await g.noor.say(g.room, 'Sow in May'), await g.noor.say(g.room, 'Oops')];
    await g.ask('Q1');
    await g.posts(1);
    await g.noor.edit(g.room, kept, 'Sow in June');
    await g.noor.redact(g.room, removed);
    await g.ask('Q2');
    expect(await g.answers(2)).toEqual(['A1', 'A2']);
    expect(g.heard).toEqual(['Sow in May', 'Oops', 'Q1', 'Sow in June', expect.stringMatching(/deleted/i), 'Q2']);
  });

  test("an edit of somebody else's message is ignored", async () => {
    const g = await garden();
    await g.unread(async () => g.tam.edit(g.room, await g.ask('Q1'), 'Q2', mention(g.ada)));
    expect(await g.answers(1)).toEqual(['A1']);
    expect(g.heard).toEqual(['Q1']);
  });

  test("an edit that adds a mention wakes the agent, which answers in the message's thread", async () => {
    const g = await garden();
    const root = await g.noor.say(g.room, 'Beans');
    const id = await g.noor.say(g.room, 'Anyone?', inThread(root));
    await g.seen(id);
    await g.noor.edit(g.room, id, 'Q1', mention(g.ada));
    expect(await g.posts(1)).toMatchObject([{ body: 'A1', thread: root }]);
    expect(g.heard).toEqual(['Beans', 'Q1']);
  });

  test('an edit that adds a mention to a message that has been read is answered too', async () => {
    const g = await garden();
    const root = await g.noor.say(g.room, 'Beans');
    const id = await g.noor.say(g.room, 'Anyone?', inThread(root));
    await g.ask('Q1');
    await g.posts(1);
    await g.noor.edit(g.room, id, 'Q2', mention(g.ada));
    expect((await g.posts(2))[1]).toMatchObject({ body: 'A2', thread: root });
  });

  test('a message that was edited and redacted during an absence is not read', async () => {
    const g = await garden();
    await g.crash();
    const id = await g.noor.say(g.room, 'Anyone?');
    await g.noor.edit(g.room, id, 'Q1', mention(g.ada));
    await g.noor.redact(g.room, id);
    await g.ask('Q2');
    await g.t.restart();
    expect(await g.answers(1)).toEqual(['A2']);
    expect(g.heard).not.toContain('Q1');
  });

  test("the redaction of a room's topic is not a deleted message", async () => {
    const g = await garden();
    await g.noor.redact(g.room, (await g.noor.setState(g.room, 'm.room.topic', { topic: 'Weeds' })).event_id);
    await g.ask('Q1');
    await g.posts(1);
    expect(g.heard).toEqual(['Q1']);
  });

  test("a reaction to the agent's post is read later, and wakes nobody", async () => {
    const g = await garden();
    await g.ask('Q1');
    const [post] = await g.posts(1);
    await g.seen(await g.noor.react(g.room, post.id, '🌱'));
    expect(g.model.requests).toHaveLength(1);
    await g.ask('Q2');
    await g.posts(2);
    expect(g.heard).toEqual(['Q1', expect.stringContaining('🌱'), 'Q2']);
  });
});

describe('attachments', () => {
  const file = async (g, filename, mimetype, bytes, size = bytes.length) => ({
    msgtype: 'm.file',
    url: await g.noor.upload(bytes, mimetype),
    filename,
    info: { mimetype, size },
  });

  test('a text file and a PDF reach the model', async () => {
    const g = await garden();
    const pdf = Buffer.from('%PDF-1.4 beds');
    await g.noor.say(g.room, 'seeds.txt', await file(g, 'seeds.txt', 'text/plain', Buffer.from('Runner beans')));
    await g.ask('Q1', await file(g, 'beds.pdf', 'application/pdf', pdf));
    await g.posts(1);
    expect(g.model.requests[0].text).toContain('Runner beans');
    expect(files(g.model.requests[0])).toMatchObject([{ mediaType: 'application/pdf', data: pdf.toString('base64') }]);
  });

  test('a file of another kind is named and not fetched, and one that is larger than it says is only named', async () => {
    const g = await garden();
    await g.noor.say(g.room, 'beds.zip', await file(g, 'beds.zip', 'application/zip', Buffer.from('PK')));
    await g.ask('Q1', await file(g, 'weeds.txt', 'text/plain', Buffer.from('Bindweed '.repeat(2 ** 17)), 9));
    await g.posts(1);
    expect(g.model.requests[0].text).toMatch(/beds\.zip[^]*weeds\.txt/);
    expect(g.model.requests[0].text).not.toContain('Bindweed');
    expect(g.proxy.matching(/\/media\//)).toHaveLength(1);
  });

  test('an image reaches the model with its caption', async () => {
    const g = await garden();
    await g.ask('Q1', image(await g.noor.upload(PNG, 'image/png')));
    expect(await g.answers(1)).toEqual(['A1']);
    const [file, ...others] = files(g.model.requests[0]);
    expect([file.mediaType, Buffer.from(file.data, 'base64'), others]).toEqual(['image/png', PNG, []]);
  });

  test('an image that meets an outage is fetched afterwards', async () => {
    const g = await garden();
    g.proxy.spoil(/./, html(502));
    await g.ask('Q1', image(await g.noor.upload(PNG, 'image/png')));
    await g.complaint(/502/);
    g.proxy.mend();
    await g.retry();
    expect(await g.answers(1)).toEqual(['A1']);
    expect(files(g.model.requests[0])).toHaveLength(1);
  });

  /** A host whose homeserver keeps its media on another server, which answers with `answer`. */
  async function redirected(answer, hopsAtHome = 0) {
    const g = await garden({ headers: { 'x-gateway-key': 'made-up-key' } });
    const store = new FaultProxy();
    store.spoil(/./, answer);
    g.proxy.spoil(/\/media\//, redirect('/media/moved'), hopsAtHome);
    g.proxy.spoil(/\/media\//, redirect(await store.listen()));
    atEnd(() => store.close());
    await g.ask('Q1', image('mxc://localhost/leaf'));
    expect(await g.answers(1)).toEqual(['A1']);
    return files(g.model.requests[0]);
  }

  test.each([0, 1])('another server, after %i hops at home, gives its image for no token or header', async (hops) => {
    let sent;
    const shown = await redirected((response) => {
      sent = response.req.headers;
      response.writeHead(200, { 'content-type': 'image/png' }).end(PNG);
    }, hops);
    expect(shown).toHaveLength(1);
    expect(JSON.stringify(sent)).not.toMatch(/Bearer|made-up-key/);
  });

  test('an image on another server that is down holds nothing up', async () => {
    expect(await redirected(down)).toEqual([]);
  });

  test('a file whose details are of the wrong kind holds nothing up', async () => {
    const g = await garden();
    const nested = JSON.parse(`${'['.repeat(110)}${']'.repeat(110)}`);
    await g.ask('Q1', { msgtype: 'm.file', filename: 'seeds.txt', info: { size: nested, mimetype: 7 } });
    expect(await g.answers(1)).toEqual(['A1']);
  });

  test('a missing image holds up neither its message nor the next', async () => {
    const g = await garden();
    const url = (await g.noor.upload(PNG, 'image/png')).replace(/[^/]+$/, 'missing');
    await g.ask('Q1', image(url));
    await g.posts(1);
    await g.ask('Q2');
    expect(await g.answers(2)).toEqual(['A1', 'A2']);
    expect(files(g.model.requests[1])).toEqual([]);
  });
});

describe('posts', () => {
  async function postOf(text) {
    const g = await garden();
    g.model.script(text);
    await g.ask('Well?');
    return (await g.posts(1))[0];
  }

  test('Markdown goes out as HTML, beside its source', async () => {
    const body = '**Water** the `beans`.';
    expect(await postOf(body)).toMatchObject({
      body,
      format: 'org.matrix.custom.html',
      formatted_body: expect.stringContaining('<strong>Water</strong> the <code>beans</code>.'),
    });
  });

  test('raw HTML stays text', async () => {
    const post = await postOf('*Use* <img src="x"> or <b>this</b>.');
    expect(post.formatted_body).toMatch(/&lt;img src=.*&lt;b&gt;this/);
  });

  test('an answer is a reply to its question, in the room and in a thread, and not in a direct chat', async () => {
    const g = await garden();
    const first = await g.ask('Q1');
    await g.posts(1);
    const second = await g.ask('Q2', inThread(first));
    expect((await g.posts(2)).map((post) => post['m.relates_to'])).toEqual([
      { 'm.in_reply_to': { event_id: first } },
      { rel_type: 'm.thread', event_id: first, is_falling_back: false, 'm.in_reply_to': { event_id: second } },
    ]);
    const room = await g.noor.createRoom([g.ada], { is_direct: true });
    await g.joined(room);
    await g.noor.say(room, 'Q3');
    expect((await g.posts(3, room))[0]).not.toHaveProperty(['m.relates_to']);
  });

  test('the agent is shown as typing until it has answered', async () => {
    const g = await garden();
    const typing = () => g.proxy.matching(/\/typing\//).map(({ body }) => JSON.parse(body).typing);
    g.model.script(() => g.proxy.until(() => typing().length).then(() => 'Done.'));
    await g.ask('Well?');
    await g.proxy.until(() => typing().includes(false));
    expect(typing()).toEqual([true, false]);
    expect(g.proxy.matching(/\/typing\//)[0].line).toContain(encodeURIComponent(g.ada.id));
    await g.posts(1);
    expect(g.proxy.matching(SEND)).toHaveLength(1);
  });
});
