import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH } from '../support/drivers.ts';
import { until } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';

const BY_SRE = { rules: [{ tool: 'ops__*', approve: { by: ['sre'] } }] };
const JOB = { job: 'api', params: { env: 'prod' } };

describe.each(BOTH)('%s', (platform) => {
  test('the card shows the exact call and who asked, notifies the approvers, and survives a restart', async () => {
    const t = await startBot(platform, { config: BY_SRE });
    t.model.script(call('ops__job', JOB), 'it is running');
    const thread = await t.mention('run the job');
    const card = await thread.card('Approve');
    expect(card.shown).toContain('ops__job');
    expect(card.shown).toContain('job: "api"\nparams.env: "prod"');
    expect(card.shown).toMatch(/Asked by dev/i);
    expect(card.buttons.slice(0, 3)).toEqual(['Approve', 'Deny', 'Edit']);
    expect(t.fake.pings.map(({ target }) => target)).toEqual([t.chat.sreGroup.split(':').at(-1)]);

    await t.restart();
    expect(t.ops.calls).toEqual([]);
    await thread.click('Approve', 'sre1');
    await thread.shown('it is running');
    expect(t.ops.calls).toEqual([{ name: 'job', args: JOB }]);
    expect(await thread.shown(/Done: ops__job.*Approved by sre/is)).toBe(card);
    expect(card.buttons).toEqual([]);
  });

  test('a click by someone not entitled is refused in private and recorded, and the card stays live', async () => {
    const t = await startBot(platform, { config: BY_SRE });
    t.model.script(call('ops__job'), 'ran');
    const thread = await t.mention('run the job');
    await thread.click('Approve', 'dev');
    await t.toldPrivately('dev', 'Only sre can approve');
    await thread.click('Deny', 'ops');
    await t.toldPrivately('ops', 'Only sre can decide');
    await thread.click('Edit', 'guest');
    await t.toldPrivately('guest', 'Only sre can decide');
    expect(t.fake.views).toEqual([]);
    expect(t.ops.calls).toEqual([]);
    expect((await t.events()).filter(({ type }) => type === 'vote_refused').map(({ actor }) => actor)).toEqual(
      ['dev', 'ops', 'guest'].map(t.principal),
    );
    await thread.click('Approve', 'sre2');
    await thread.shown(/^ran/);
  });

  test('a denial reaches the model with its reason', async () => {
    const t = await startBot(platform);
    t.model.script(call('ops__job'), 'understood');
    const thread = await t.mention('run the job');
    await thread.click('Deny with reason…');
    await t.fill({ reason: 'Not during the freeze' });
    await thread.shown('understood');
    await thread.shown(/^Denied by dev.*Not during the freeze/is);
    expect(toolResults(t.model.requests[1])[0]).toMatch(/Denied by dev.*Not during the freeze/i);
    expect(t.ops.calls).toEqual([]);
  });

  test('arguments too long for a card go up whole as a file, or as text if files are refused', async () => {
    const t = await startBot(platform);
    const args = { manifest: Array.from({ length: 400 }, (_, index) => `setting-${index}`) };
    t.model.script(call('ops__job', args));
    const thread = await t.mention('apply');
    expect((await thread.card('Approve')).shown).toContain('ops__job-1.txt');
    expect(`${(await until(() => t.fake.files[0])).content}`).toContain(JSON.stringify(args.manifest));

    if (platform === 'Discord') t.fake.deny(t.chat.channels.general, 'AttachFiles');
    else t.fake.fail('files.getUploadURLExternal', { error: 'missing_scope' });
    t.model.script(call('ops__job', args));
    await (await t.mention('apply again')).shown('"setting-399"');
  });

  test('a frontend tool goes to the thread, and returns done, text, a form or a refusal', async () => {
    const outputSchema = { type: 'object', properties: { bay: { type: 'integer', minimum: 1 } }, required: ['bay'] };
    const tools = [
      { name: 'swap_disk', description: 'Swap a disk by hand.' },
      { name: 'locate', outputSchema },
    ];
    const t = await startBot(platform, { config: { extensions: { hands: { type: 'frontend', tools } } } });
    t.model.script(...[1, 2, 3].map((rack) => call('hands__swap_disk', { rack })), call('hands__locate'), 'thanks');
    const thread = await t.mention('swap them');
    await thread.shown(/Swap a disk by hand.*rack: 1/s);
    await thread.click('Done');
    await thread.shown('rack: 2');
    await thread.click('Reply…');
    await t.fill({ answer: 'It was "stuck"\nbut is in' });
    await thread.shown('rack: 3');
    await thread.click('Decline');
    await thread.click('Answer…');
    expect(Object.values(await t.fill({ bay: '0' })).join()).toBe('bay must be at least 1.');
    await t.fill({ bay: '4' });
    await thread.shown('thanks');
    expect(toolResults(t.model.requests.at(-1)).map((text) => JSON.parse(text))).toMatchObject([
      { status: 'done' },
      { answer: 'It was "stuck"\nbut is in' },
      { status: 'declined' },
      { answer: { bay: 4 } },
    ]);
  });
});
