import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { call } from '../support/scenario.ts';

test("timeline attaches the thread's story, with people's text as text and nothing private", async () => {
  const t = await startCore({
    config: ({ ops }) => ({
      default_approve: { by: 'sre' },
      extensions: { ops: { ...ops.extension, env_keys: ['OPS_TOKEN'] } },
    }),
    env: { OPS_TOKEN: 'a-long-secret-value' },
  });
  t.model.script(call('ops__deploy', { service: 'api' }), 'It is out.');
  const thread = await t.ask('deploy [it](http://x.test) a-long-secret-value\n# now');
  await thread.click('Approve', 'ops').then(t.idle);
  await thread.click('Approve', 'sre1').then(t.idle);
  await thread.mention('timeline').then(t.idle);
  const [{ name, content }] = t.fake.files;
  expect(name).toBe('timeline.md');
  expect(`${content}`.match(/(?<=^- \*\*[\d:]+\*\* ).*/gm)).toEqual([
    expect.stringMatching(/^dev: deploy \\\[it\\\]\(http:\/\/x.test\) (?!a-long).* # now$/),
    'Approval was asked for ops__deploy',
    'sre1 approved ops__deploy',
    'ops__deploy was sent',
    'ops__deploy succeeded: deployed api',
    'Skein: It is out.',
    'The run finished',
  ]);
});
