// What may come between a request and its end. test/core has the logic; these add each platform's wire.
import { request as httpRequest } from 'node:http';
import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH } from '../support/drivers.ts';
import { jsonLines, until } from '../support/process.ts';
import { deferred, sent, stepsOf } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';

/** A file whose download waits for `onDownload`. */
async function slowFile(t, onDownload) {
  const file = t.fake.hostFile({ name: 'notes.txt', content: 'The notes.', onDownload });
  if (t.chat.platform === 'discord') return file;

  // The fake Slack answers at once, and the bot takes files only from the API's origin, so a relay fronts both.
  const { origin } = new URL(t.fake.env.SLACK_API_URL);
  const { url } = await listen(async (request, response) => {
    if (request.url.startsWith('/files/')) await onDownload();
    const relayed = httpRequest(origin + request.url, { method: request.method, headers: request.headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(relayed.on('error', () => response.destroy()));
  });
  t.options.env.SLACK_API_URL = `${url}/api/`;
  await t.restart('SIGTERM');
  return { ...file, url_private_download: file.url_private_download.replace(origin, url) };
}

describe.each(BOTH)('%s', (platform) => {
  describe("after a kill during a step's write", () => {
    async function interrupted() {
      const recipes = { go: { steps: stepsOf('migrate', 'job') } };
      const t = await startBot(platform, { config: { mode: 'auto' }, recipes });
      const thread = await t.run('go');
      await until(() => t.ops.held[0]);
      await t.restart();
      const card = await thread.card('It took effect');
      expect(card.buttons).toEqual(['It took effect', 'Run again…']);
      return { t, thread, card, names: () => t.ops.calls.map(({ name }) => name) };
    }

    test('"It took effect" goes on with the next step', async () => {
      const { thread, card, names } = await interrupted();
      await thread.click('It took effect', 'ops');
      await thread.shown('Finished: go');
      expect(names()).toEqual(['migrate', 'job']);
      await expect.poll(() => card.buttons).toEqual([]);
    });

    test('"Run again…" opens a form, and only that sends the write again', async () => {
      const { t, thread, names } = await interrupted();
      await thread.click('Run again…');
      await until(() => t.fake.views[0]);
      await t.caughtUp(thread);
      expect(names()).toEqual(['migrate']);
      await t.fill({ reason: 'The table is unchanged.' });
      (await until(() => t.ops.held[1])).finish();
      await thread.shown('Finished: go');
      expect(names()).toEqual(['migrate', 'migrate', 'job']);
      expect(jsonLines((await t.cli('audit', '--json')).stdout)).toContainEqual(
        expect.objectContaining({ actor: t.principal('dev'), outcome: 'run_again', reason: 'The table is unchanged.' }),
      );
    });
  });

  describe('someone who is deactivated while a card waits', () => {
    /** By the first vote Skein has looked up both the requester and that voter, so Slack's profiles are cached. */
    async function withOneVote() {
      const config = ({ chat }) => {
        const by = ['sre1', 'sre2', 'sre3'].map((name) => `${chat.platform}:${chat.ids[name]}`);
        return { rules: [{ tool: 'ops__job', approve: { by, count: 2 } }] };
      };
      const t = await startBot(platform, { config, recipes: { go: { steps: stepsOf('job') } } });
      const thread = await t.run('go');
      await thread.click('Approve', 'sre1');
      await thread.shown('1 of 2');
      const deactivate = (name) =>
        Object.assign(t.fake.users.get(t.chat.ids[name]), platform === 'Discord' ? { left: true } : { deleted: true });
      return { t, thread, deactivate };
    }

    test('loses their vote, though they are listed by id', async () => {
      const { t, thread, deactivate } = await withOneVote();
      deactivate('sre1');
      await thread.click('Approve', 'sre2');
      await thread.shown(/^Approval needed.*1 of 2.*sre ?2/is);
      expect(t.ops.calls).toEqual([]);
      await thread.click('Approve', 'sre3');
      await thread.shown('Finished: go');
      expect(t.ops.calls).toHaveLength(1);
    });

    test('loses the call that they asked for', async () => {
      const { t, thread, deactivate } = await withOneVote();
      deactivate('dev');
      await thread.click('Approve', 'sre2');
      await thread.shown(/^Denied: Step "job".*who asked for this, no longer has an active account/);
      expect(t.ops.calls).toEqual([]);
    });
  });

  test('"stop" covers a request whose file is still downloading', async () => {
    const t = await startBot(platform);
    const [started, done] = [deferred(), deferred()];
    const file = await slowFile(t, () => started.resolve() ?? done.promise);
    const thread = await t.mention('read this', { files: [file] });
    await started.promise;
    await thread.mention('stop');
    await thread.shown(/stopped 1 request.*had not begun/);
    done.resolve();
    await thread.mention('hello');
    await thread.shown(/^ok/);
    expect(t.model.requests).toHaveLength(1);
    // The stopped message is only among the thread's earlier ones, which are quoted.
    expect(sent(t.model.requests[0]).match(/^From "dev".*\n.*/gm)).toEqual([expect.stringMatching(/hello$/)]);
  });
});
