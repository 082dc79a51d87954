import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { DRIVERS } from '../support/drivers.ts';
import { placesWith } from '../support/leaks.ts';
import { until } from '../support/process.ts';

const VALUE = 'Zq8v*Lm2_Xw9<Rt4>@here`Kp7&Hs3';
const HAND_OVER = {
  parameters: [{ key: 'password', input_type: 'secret', requirement: 'required' }],
  steps: [
    { notify: 'It is {{ password }}', to: ['sre'], private: true },
    { notify: 'Sent, @everyone.', to: ['requester'] },
  ],
};

describe.each(Object.keys(DRIVERS))('%s', (platform) => {
  async function handOver() {
    const t = await startBot(platform, { recipes: { hand: HAND_OVER } });
    await t.slash('hand');
    const thread = await t.opened(() => t.fill({ password: VALUE }));
    await thread.shown('Finished');
    return { t, thread };
  }

  test('a secret goes from a form to Show, and into no message', async () => {
    const { t, thread } = await handOver();
    await thread.click('Show', 'dev');
    await t.toldPrivately('dev', 'not for you');
    await thread.click('Show', 'sre1');
    const seenBy = () => JSON.stringify(platform.startsWith('Slack') ? t.fake.views.at(-1) : t.fake.ephemerals.at(-1));
    await until(() => seenBy().includes(`It is ${VALUE}`), seenBy);
    expect(placesWith(VALUE, { messages: t.fake.messages })).toEqual([]);
  });
});
