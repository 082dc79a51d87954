// What callers may ask for in the stories. A write has its request's `id`, and a `step` that is one letter.
import { HOUR } from '../../support/clock.ts';
import { parameter } from '../../support/scenario.ts';

export const PEOPLE = ['dev', 'sre1', 'sre2', 'sre3', 'ops'];
export const APPROVERS = ['sre1', 'sre2', 'sre3', 'ops'];
export const VOTES = 2;
export const TOKEN_LASTS_MS = 3 * HOUR;

/** The named caller, and the people who have tokens. */
export const HOLDERS = ['ci', 'dev', 'sre3'];

/** Whom each `requester` stands for. */
export const REQUESTERS = { octocat: 'sre1', 'slack:USRE2': 'sre2', dependabot: undefined };

export const WRITE_SCHEMA = {
  type: 'object',
  properties: { id: { type: 'string' }, step: { type: 'string' }, size: { type: 'integer' }, now: { type: 'string' } },
  required: ['id', 'step', 'size'],
};

/** `now` tells the writes of two runs of one request apart, since no two begin in the same second. */
const write = (tool, step) => ({ tool: `ops__${tool}`, args: { id: '{{ id }}', step, size: 1, now: '{{ now }}' } });
const recipe = (steps, more = {}) => ({ parameters: [parameter('id')], steps, ...more });

/** `u` undoes `a`, and `f` is a step of `finally`. */
export const isCleanUp = (step) => step === 'u' || step === 'f';

export const RECIPES = {
  pair: recipe([write('job', 'a'), write('deploy', 'b')]),
  locked: recipe([write('deploy', 'a'), write('job', 'b')], { lock: 'one', lock_wait: '2h' }),
  slow: recipe([{ ...write('job', 'a'), undo: write('job', 'u') }, { wait: '10m' }, write('job', 'b')], {
    finally: [write('job', 'f')],
  }),
  planned: recipe([{ ...write('deploy', 'a'), undo: write('deploy', 'u') }, { wait: '10m' }, write('deploy', 'b')], {
    approve: 'together',
    finally: [write('deploy', 'f')],
  }),
};

/** A deploy takes votes, and a job runs unasked. */
export const TOOLS = ['deploy', 'job'];

export function settingsOf(server) {
  const reach = { channel: 'slack:CGENERAL', recipes: Object.keys(RECIPES), tools: TOOLS.map((one) => `ops__${one}`) };
  return {
    recipes: ['recipes'],
    mode: 'auto',
    groups: { approvers: APPROVERS.map((name) => `slack:U${name.toUpperCase()}`) },
    extensions: { ops: server.extension },
    rules: [{ tool: 'ops__deploy', approve: { by: 'approvers', count: VOTES, requester: false, expires: '1h' } }],
    aliases: { octocat: 'slack:USRE1', dependabot: 'nobody' },
    api: {
      callers: { ci: { ...reach, token_env: 'CI_TOKEN', by: 'approvers' } },
      people: { ...reach, allow: ['approvers', 'slack:UDEV'], expires: `${TOKEN_LASTS_MS / HOUR}h` },
      wait: 0,
    },
  };
}
