// What the platforms refuse, limit and mislabel, and what people really paste.
import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH, SLACK } from '../support/drivers.ts';
import { until } from '../support/process.ts';
import { call, deferred, parameter, sent, stepsOf } from '../support/scenario.ts';

const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');

describe('Slack', () => {
  const report = Array.from({ length: 60 }, (_, index) => `## Host ${index}\nIt is up.\n`).join('\n');
  const callsTo = (t, method) => t.fake.calls.filter((one) => one.method === method);

  test('an answer with many headings is split to fit, whole or streamed', async () => {
    const t = await startBot(SLACK);
    const held = deferred();
    t.model.script(`${report}The end.`, {
      chunks: [report.slice(0, 400), held.promise, report.slice(400), 'The end.'],
    });
    const whole = await t.mention('report');
    await whole.shown('The end.');
    const streamed = await t.mention('report');
    await streamed.showing('Host 5');
    held.resolve();
    await streamed.shown('The end.');
    for (const thread of [whole, streamed]) expect(thread.text().match(/Host \d+/g)).toEqual(report.match(/Host \d+/g));
  });

  test('Markdown that is refused comes as plain text, which notifies nobody', async () => {
    const t = await startBot(SLACK);
    t.fake.fail('chat.postMessage', { error: 'invalid_blocks', times: Infinity, when: (args) => args.markdown_text });
    t.model.script('# Up & <@UOPS> @here');
    expect((await (await t.mention('go')).shown('# Up')).markdown).toBeUndefined();
    expect(t.fake.pings).toEqual([]);
  });

  test('reads share one look-up of a group, and a vote and a write look afresh and wait out a 429', async () => {
    const ops = ({ ops }) => ({ ops: { ...ops.extension, access: { allow: ['sre'] } } });
    const config = (parts) => ({ access: { allow: ['sre'] }, extensions: ops(parts), default_approve: { by: 'sre' } });
    const t = await startBot(SLACK, { config });
    const reads = Array.from({ length: 25 }, (_, n) => ({ name: 'ops__echo', args: { n } }));
    t.model.script({ calls: reads }, 'Read.', call('ops__job'));
    const thread = await t.mention('look', { user: 'sre1' });
    await thread.shown('Read.');
    expect([t.ops.calls.length, callsTo(t, 'usergroups.users.list').length]).toEqual([25, 1]);

    await thread.mention('write', { user: 'sre1' });
    await thread.card('Approve');
    t.chat.setSre(['sre1', 'sre3']);
    await thread.click('Approve', 'sre2');
    await t.toldPrivately('sre2', 'Only sre can approve');
    t.fake.fail('usergroups.users.list', { status: 429, retryAfter: 1, times: 2 });
    await thread.click('Approve', 'sre3');
    await until(() => t.ops.callsTo('job').length === 1);
  });

  test("the stop control stays when a remark's stream ends", async () => {
    const t = await startBot(SLACK);
    t.fake.scopes.push('assistant:write');
    await t.restart();
    const held = deferred();
    t.model.script(call('ops__status'), {
      chunks: ['I will watch it. '.repeat(20), held.promise],
      ...call('ops__watch'),
    });
    const thread = await t.mention('watch');
    await thread.showing('I will watch');
    held.resolve();
    await thread.shown('I will watch');
    expect(t.fake.statuses(thread.id)).toEqual(['processing']);
  });

  test('the file of a forwarded message is read', async () => {
    const t = await startBot(SLACK);
    const file = t.chat.file({ name: 'api.log', type: 'text/plain', content: 'OOMKilled' });
    await (await t.mention('why?', { attachments: [{ is_share: true, text: 'See this', files: [file] }] })).shown('ok');
    expect(sent(t.model.requests[0])).toContain('OOMKilled');
  });
});

describe('Discord', () => {
  test('the message that a reply points at is quoted', async () => {
    const t = await startBot('Discord');
    t.model.script('The first answer.', 'The second answer.');
    const thread = await t.mention('one');
    const first = await thread.shown('The first');
    await thread.mention('two');
    await thread.shown('The second');
    await thread.mention('why?', { replyTo: first });
    await thread.shown(/^ok/);
    expect(sent({ messages: t.model.requests[2].messages.slice(-1) })).toMatch(
      /reply to this one\.\) The first answer.*why\?/s,
    );
  });

  test('the answer of a thread that was locked comes as a direct message', async () => {
    const t = await startBot('Discord');
    const answer = deferred();
    t.model.script(call('ops__status'), answer.promise);
    const thread = await t.mention('look');
    await thread.card('Stop');
    t.fake.archive(thread.id, { locked: true });
    answer.resolve('All is well.');
    await t.toldPrivately('dev', 'This thread is locked');
    await t.toldPrivately('dev', 'All is well.');
  });
});

describe.each(BOTH)('%s', (platform) => {
  test('files are read by what they hold, also with a recipe that takes none', async () => {
    const t = await startBot(platform, { recipes: { look: { steps: stepsOf('status'), prompt: 'Look.' } } });
    const files = [
      { name: 'graph.png', type: 'image/webp', content: PNG },
      { name: 'events.log', type: 'text/plain', content: Buffer.from('\ufeffDienst läuft', 'utf16le') },
      { name: 'Dockerfile', type: 'application/octet-stream', content: 'FROM node:20' },
    ].map(t.chat.file);
    await (await t.mention('run look', { files })).shown('Finished: look');
    const request = JSON.stringify(t.model.requests[0]);
    for (const part of ['data:image/png;base64', 'Dienst läuft', 'FROM node:20']) expect(request).toContain(part);
  });

  test('a command that was pasted as code reads as a typed one', async () => {
    const steps = [{ tool: 'ops__echo', args: { name: '{{ name }}' } }];
    const t = await startBot(platform, { recipes: { peek: { parameters: [parameter('name')], steps } } });
    for (const text of ['peek `api`', '`peek name=api`']) await (await t.run(text)).shown('Finished: peek');
    for (const text of ['`run peek api`', 'run `peek` ```api```'])
      await (await t.mention(text)).shown('Finished: peek');
    expect(t.ops.callsTo('echo')).toEqual(Array(4).fill({ name: 'api' }));
  });
});
