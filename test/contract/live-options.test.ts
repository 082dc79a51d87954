import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { until } from '../support/process.ts';
import { FAILURE, giveReleases, manyReleases, REVISION, ROLLBACK } from '../support/releases.ts';
import { deferred, parameter } from '../support/scenario.ts';

const LONG = `arn:aws:ecs:eu-west-1:123456789012:service/${'production/'.repeat(8)}`;

async function start(platform) {
  const recipes = { rollback: ROLLBACK, typed: { ...ROLLBACK, parameters: [parameter('service'), REVISION] } };
  const t = await startBot(platform, {
    recipes,
    config: { mode: 'auto', commands: { back: 'rollback' } },
    model: false,
  });
  return Object.assign(t, { world: giveReleases(t.ops), ran: () => until(() => t.ops.callsTo('job')[0]) });
}

describe.each(['Slack over Socket Mode', 'Slack over HTTP'])('%s', (platform) => {
  async function startSlack() {
    const t = await start(platform);
    const view = () => t.fake.views.at(-1);
    const block = (key) => view()?.blocks.find(({ block_id }) => block_id === key);
    const shows = (key, text) =>
      until(
        () => JSON.stringify(block(key) ?? '').includes(text),
        () => JSON.stringify(view()),
      );
    return Object.assign(t, { view, block, shows, enter: (key, value) => t.fake.enter(view(), key, value) });
  }

  test('the form opens before its list has come, and a change clears and fetches the list that reads it', async () => {
    const t = await startSlack();
    const slow = deferred();
    t.world.before = () => slow.promise;
    await t.slash('rollback');
    await t.shows('service', 'Loading…');
    await t.shows('revision', 'Fill in service first.');
    slow.resolve();
    await t.shows('service', 'static_select');
    await t.enter('service', 'api');
    await t.shows('revision', '2 · api-0.2');
    await t.enter('revision', '2');
    await t.enter('service', 'web');
    await t.shows('revision', '7 · web-0.7');
    await expect(t.fill({})).rejects.toThrow('"revision" is required');
    await t.fill({ revision: '7' });
    expect(await t.ran()).toEqual({ service: 'web', revision: '7' });
  });

  test('5,000 can be searched, also after a restart, and a long value arrives whole', async () => {
    const t = await startSlack();
    t.world.releases = {
      ...manyReleases(4998),
      [`${LONG}a`]: [1],
      [`${LONG}b`]: Array.from({ length: 300 }, (_, index) => index),
    };
    await t.slash('rollback');
    await t.shows('service', 'Search 5000 choices');
    expect(await t.fake.suggest(t.view(), 'service', '')).toHaveLength(100);
    await t.restart('SIGTERM');
    const [found] = await until(async () => {
      const options = await t.fake.suggest(t.view(), 'service', 'production/b');
      return options?.length === 1 && options;
    });
    await t.enter('service', found.value);
    await t.shows('revision', 'Search 300 choices');
    await t.fake.suggest(t.view(), 'revision', '299');
    await t.fill({ revision: '299' });
    expect(await t.ran()).toEqual({ service: `${LONG}b`, revision: '299' });
  });

  test('a typed field is read too, and an empty list and a failed tool say so at the field', async () => {
    const t = await startSlack();
    await t.slash('typed');
    await t.shows('revision', 'Fill in service first.');
    await t.enter('service', 'db');
    await t.shows('revision', 'There is nothing to choose from.');
    t.world.before = async () => FAILURE;
    await t.enter('service', 'api');
    await t.shows('revision', 'ops__history failed: The cluster is away.');
    expect(await t.fill({ revision: '1' })).toEqual({ revision: 'ops__history failed: The cluster is away.' });
  });
});

describe('Discord', () => {
  const menu = (t) => t.fake.views.at(-1).components.at(-1);

  /** Presses the button that leads to the next modal, which is also the first if its list was slow. */
  async function openNext(t, label) {
    await t.fake.click(await until(() => t.fake.ephemerals.findLast(({ buttons }) => buttons.includes(label))), label);
  }

  test('a slow list comes behind a button, and a field that reads another is on the next page', async () => {
    const t = await start('Discord');
    const slow = deferred();
    t.world.before = () => slow.promise;
    expect((await t.slash('rollback')).acked).toBe(true);
    slow.resolve();
    await openNext(t, 'Open form');
    expect(t.fake.views.at(-1).labels).toEqual(['service']);
    await t.fill({ service: 'api' });
    await openNext(t, 'Continue');
    expect(menu(t).component.options.map(({ label }) => label)).toEqual(['1 · api-0.1', '2 · api-0.2']);
    await t.fill({ revision: '2' });
    expect(await t.ran()).toEqual({ service: 'api', revision: '2' });
  });

  test('a list that is empty, or too long for a menu, says so at a text field', async () => {
    const t = await start('Discord');
    t.world.releases.api = Array.from({ length: 30 }, (_, index) => index + 1);
    for (const [service, hint] of [
      ['db', 'There is nothing to choose from.'],
      ['api', 'Type one of 30 choices, such as 1.'],
    ]) {
      t.fake.ephemerals.length = 0;
      await t.slash('typed');
      await t.fill({ service });
      await openNext(t, 'Continue');
      expect(menu(t).description).toBe(hint);
    }
    await t.fill({ revision: '31' });
    await t.toldPrivately('dev', 'is not among the choices');
  });

  test('a named command completes as one types, from 5,000, and says when its tool is slow or fails', async () => {
    const t = await start('Discord');
    t.world.releases = { ...manyReleases(4999), [LONG]: [3] };
    const complete = (focused, options) => t.fake.autocomplete({ command: '/back', focused, options });
    async function loaded(focused, options) {
      for (;;) {
        const choices = await complete(focused, options);
        if (choices.length > 0 && !choices[0].name.includes('loading')) return choices;
      }
    }
    const slow = deferred();
    t.world.before = () => slow.promise;
    expect((await complete('service', { service: '' }))[0].name).toContain('still loading');
    slow.resolve();
    expect(await loaded('service', { service: '' })).toHaveLength(25);
    const [{ value: service }] = await loaded('service', { service: 'arn' });
    expect(t.ops.callsTo('releases')).toHaveLength(1);
    expect((await loaded('revision', { revision: '' }))[0].name).toBe('Fill in service first.');
    expect((await loaded('revision', { service, revision: '' }))[0].value).toBe('3');
    await t.slash('', { command: '/back', options: { service, revision: '3' } });
    expect(await t.ran()).toEqual({ service: LONG, revision: '3' });
    t.world.before = async () => FAILURE;
    expect((await loaded('revision', { service: 'service-1', revision: '' }))[0].name).toContain(
      'The cluster is away.',
    );
  });
});
