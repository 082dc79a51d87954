import { createHmac } from 'node:crypto';
import { startCore } from '../support/core.ts';
import { parameter, sent } from '../support/scenario.ts';

export const SECRET = 'a-long-hook-token';
export const TOKEN = { token_env: 'HOOK' };
export const SIGNED = { hmac_env: 'HOOK' };
export const BEARER = { authorization: `Bearer ${SECRET}` };

export const hmac = (body, key = SECRET, form = 'hex') => createHmac('sha256', key).update(body).digest(form);

/** One webhook, whose recipe gives the model its one value. */
export async function startHook(hook, { secret = SECRET, alert = {} } = {}) {
  const t = await startCore({
    recipes: { look: { prompt: 'Look at {{ alert }}', parameters: [{ ...parameter('alert'), ...alert }] } },
    config: { webhooks: { in: { recipe: 'look', channel: 'slack:CGENERAL', ...hook } } },
    env: { HOOK: secret },
  });
  const url = `${await t.url()}/hooks/in`;
  /** Nothing reads what this stores until the next sweep. */
  async function send(body, headers = BEARER, path = '') {
    const response = await fetch(url + path, { method: 'POST', headers, body });
    return { code: response.status, headers: Object.fromEntries(response.headers), ...(await response.json()) };
  }
  async function post(body, headers = BEARER, path = '') {
    const answer = await send(body, headers, path);
    await t.sweep();
    return answer;
  }
  return { t, url, send, post, prompts: () => t.model.requests.map(sent) };
}
