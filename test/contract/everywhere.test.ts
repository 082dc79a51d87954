// What every adapter must do. The other files here need several people, so they run on Slack and Discord alone.

import { describe, expect, test } from 'vitest';
import { until } from '../support/process.ts';
import { call, sent, toolResults } from '../support/scenario.ts';
import { SEATS } from '../support/seats.ts';

describe.each(Object.keys(SEATS))('%s', (name) => {
  const sit = SEATS[name];

  test('answers, streams and remembers', async () => {
    const me = await sit();
    let resume;
    const held = new Promise((resolve) => {
      resume = resolve;
    });
    me.model.script('Hello there.', { chunks: ['Once upon a time. '.repeat(12), held, 'The end.'] });
    await me.say('my name is Sam');
    await me.sees('Hello there.');
    await me.say('tell me a story');
    await me.sees('Once upon a time.');
    resume();
    await me.sees('The end.');
    expect(sent(me.model.requests[1])).toMatch(/my name is Sam.*Hello there.*tell me a story/s);
  });

  test('asks for approval, shows progress, and runs the call once', async () => {
    const me = await sit();
    me.model.script(call('ops__migrate', { table: 'users' }), 'All moved.');
    await me.say('migrate');
    await me.sees('table: "users"');
    expect(me.ops.calls).toEqual([]);
    await me.press('Approve');
    const migration = await until(() => me.ops.held[0]);
    await migration.progress(1, 2, 'half way');
    await me.sees('50% · half way');
    migration.finish();
    await me.sees('All moved.');
    expect(me.ops.calls).toEqual([{ name: 'migrate', args: { table: 'users' } }]);
  });

  test('shows a preview, answers a question under the card, and asks again when the preview has moved', async () => {
    const me = await sit({ config: { previews: { ops__job: { tool: 'ops__status' } } } });
    const plansFrom = (replicas) => {
      me.ops.tools.status.run = () => ({ content: [{ type: 'text', text: `-replicas: ${replicas}\n+replicas: 2` }] });
    };
    plansFrom(6);
    me.model.script(call('ops__job'), 'It scales down.', 'Scaled.');
    await me.say('scale');
    await me.sees(/Preview \+1 -1.*-replicas: 6/s);
    await me.say('what will this change?');
    await me.sees('It scales down.');
    plansFrom(12);
    await me.press('Approve');
    await me.sees('now: -replicas: 12');
    expect(me.ops.callsTo('job')).toEqual([]);
    await me.press('Approve');
    await me.sees('Scaled.');
  });

  test('denies with a reason', async () => {
    const me = await sit();
    me.model.script(call('ops__job'), 'Very well.');
    await me.say('run it');
    await me.press('Deny with reason…', { reason: 'not today' });
    await me.sees('Very well.');
    expect(toolResults(me.model.requests[1])[0]).toContain('not today');
    expect(me.ops.calls).toEqual([]);
  });

  test('edits a call', async () => {
    const me = await sit();
    me.model.script(call('ops__deploy', { service: 'api', environment: 'staging', canary: 50 }), 'Deployed.');
    await me.say('deploy');
    await me.press('Edit', { service: 'api', environment: 'staging', canary: '10' });
    await me.sees('canary: 50 → 10');
    await me.press('Approve');
    await me.sees('Deployed.');
    expect(me.ops.callsTo('deploy')).toEqual([{ service: 'api', environment: 'staging', canary: 10 }]);
  });

  test('a form that is sent untouched gives back what it was opened with, in every kind of field', async () => {
    const me = await sit();
    const properties = {
      text: { type: 'string', default: ' two  words ' },
      lines: { type: 'string', default: '  one\n\ntwo\n' },
      long: { type: 'string', default: 'key:\n  - value\n'.repeat(350) },
      digits: { type: 'string', default: '007' },
      number: { type: 'number', default: 1e-7 },
      zero: { type: 'integer', default: 0 },
      yes: { type: 'boolean', default: true },
      no: { type: 'boolean', default: false },
      unset: { type: 'boolean' },
      day: { type: 'string', format: 'date', default: '2030-01-02' },
      one: {
        type: 'string',
        oneOf: [
          { const: 'a', title: 'First' },
          { const: 'b', title: 'Second' },
        ],
        default: 'b',
      },
      several: { type: 'array', items: { type: 'string', enum: ['x', 'y', 'z'] }, default: ['z', 'x'] },
      nested: { type: 'object', default: { list: [1, '1', null] } },
    };
    const values = Object.fromEntries(Object.entries(properties).map(([key, one]) => [key, one.default]));
    me.ops.tools.job.inputSchema = { type: 'object', properties: { ...properties, note: { type: 'string' } } };
    me.model.script(call('ops__job', values), 'Ran.');
    await me.say('go');
    await me.editOnly('note', 'the only change');
    await me.sees('note: nothing → "the only change"');
    await me.press('Approve');
    await me.sees('Ran.');
    expect(me.ops.callsTo('job')).toEqual([{ ...values, note: 'the only change' }]);
  });

  test('answers a question', async () => {
    const me = await sit();
    me.model.script(call('user__ask', { question: 'Which?', choices: ['red', 'blue'] }), 'Blue it is.');
    await me.say('paint it');
    await me.press('blue');
    await me.sees('Blue it is.');
    expect(toolResults(me.model.requests[1])[0]).toContain('"answer":"blue"');
  });

  test("answers a server's question in the middle of a call", async () => {
    const me = await sit();
    const requestedSchema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
    me.ops.tools.status.run = async (_args, { requestId }, server) => {
      const answer = await server.elicitInput(
        { message: 'How many?', requestedSchema },
        { relatedRequestId: requestId },
      );
      return { content: [{ type: 'text', text: JSON.stringify(answer) }] };
    };
    me.model.script(call('ops__status'), 'Counted.');
    await me.say('count');
    await me.press('Answer…', { count: '7' });
    await me.sees('Counted.');
    expect(JSON.parse(toolResults(me.model.requests[1])[0])).toEqual({ action: 'accept', content: { count: 7 } });
  });

  test("asks for a recipe's parameters, and runs its steps with no model", async () => {
    const parameters = [{ key: 'word', input_type: 'string', requirement: 'required', description: 'A word' }];
    const steps = [{ id: 'say', tool: 'ops__echo', args: { word: '{{ word }}' } }];
    const me = await sit({ model: false, recipes: { repeat: { parameters, steps } } });
    await me.command('repeat', { word: '<b>{{ 7*7 }}' });
    await me.sees('word: <b>{{ 7*7 }}');
    await me.sees('Finished: repeat');
  });

  test('names a failure, and retries', async () => {
    const me = await sit();
    me.model.script({ status: 401 }, 'Back.');
    await me.say('hello');
    await me.sees('OPENAI_COMPATIBLE_API_KEY');
    await me.press('Retry');
    await me.sees('Back.');
  });
});
