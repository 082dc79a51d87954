import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH, SLACK } from '../support/drivers.ts';
import { sent } from '../support/scenario.ts';

describe.each(BOTH)('%s', (platform) => {
  const isSlack = platform === SLACK;

  test('the model gets the names of people, groups and public channels', async () => {
    const t = await startBot(platform);
    const { ids, channels, sreGroup } = t.chat;
    const group = isSlack ? '<!subteam^SSRE|@sre>' : `<@&${sreGroup.split(':')[2]}>`;
    const earlier = t.fake.seed({ text: `<@${ids.sre1}> saw it first` });
    const thread = t.threadAt(earlier.thread, earlier.channel);
    await thread.mention(`a ticket for <@${ids.ops}> of ${group}, in <#${channels.general}> or <#${channels.private}>`);
    await thread.shown('ok');
    const text = sent(t.model.requests[0]);
    expect(text).toContain(`@${ids.ops} ("ops") of`);
    expect(text).toContain(`("sre"), in #${channels.general} ("general") or #${channels.private}`);
    expect(text).toContain(`@${ids.sre1} (\\"sre1\\") saw`);
    expect(text).not.toContain(`#${channels.private} (`);
  });

  test.each([
    { replies: 49, size: 1, kept: undefined },
    { replies: 80, size: 1, kept: 49 },
    { replies: 30, size: 1900, kept: 20 },
  ])('of $replies replies of $size, it says what it left out', async ({ replies, size, kept }) => {
    const t = await startBot(platform);
    const root = t.fake.seed({ text: 'the start' });
    for (let index = 0; index < replies; index++)
      t.fake.seed({ text: `reply ${index}.${'x'.repeat(size)}`, thread: root.thread });
    const thread = t.threadAt(root.thread, root.channel);
    await thread.mention('look');
    await thread.shown(/^ok/);
    const text = sent(t.model.requests[0]);
    if (!kept) return expect(text + thread.text()).not.toContain('left out');
    expect(text).toMatch(new RegExp(`the start.*\n.*left out.*\n.*reply ${replies - kept}\\.`));
    await thread.shown(`first message and the latest ${kept}.`);
  });

  test('it says so too when more was said between two requests than it keeps', async () => {
    const t = await startBot(platform);
    t.model.script('first', 'second');
    const thread = await t.mention('hello');
    await thread.shown('first');
    for (let index = 0; index < 52; index++) await thread.say(`reply ${index}.`, { user: 'ops' });
    await thread.mention('and now?');
    await thread.shown('second');
    expect(sent(t.model.requests[1])).toMatch(/left out.*\n.*reply 2\./);
    await thread.shown('I read the latest 50');
  });

  test('in a thread that it follows, it is silent when someone else is spoken to', async () => {
    const t = await startBot(platform);
    const kim = `<@${t.chat.ids.ops}>`;
    const here = isSlack ? '<!here>' : '@here';
    t.model.script('first', 'Who else?', 'third');
    const thread = await t.mention('hello');
    await thread.shown('first');
    for (const text of [
      `${kim} can you check this?`,
      `Hey ${kim}, look`,
      `any idea, ${kim}?`,
      `cc ${kim}`,
      kim,
      `${here} help`,
    ])
      await thread.say(text);
    await t.caughtUp(thread);
    expect(t.model.requests).toHaveLength(1);

    await thread.say(`open a ticket for ${kim}`);
    await thread.shown('Who else?');
    await thread.say(kim);
    await thread.shown('third');
    expect(sent(t.model.requests[1])).toMatch(/^Quoted.*can you check this/m);
  });
});

test.each(['USLACK', 'USLACKBOT'])('a notice from %s starts nothing', async (user) => {
  const t = await startBot(SLACK);
  const notice = await t.fake.say({ user, channel: 'DDEV', text: 'You have been removed from #ops' });
  await (await t.mention('hello')).shown('ok');
  expect([t.model.requests.length, t.fake.replies(notice.thread), t.fake.ephemerals]).toEqual([1, [], []]);
});
