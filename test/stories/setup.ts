// The recipes, settings and model of the stories. Each write has an `id`: its request's name and a letter.
import { call, sent } from '../support/scenario.ts';

export const PEOPLE = ['dev', 'ops', 'sre1', 'sre2', 'sre3'];
export const LISTED = ['sre1', 'sre2', 'sre3'];

export const WRITE_SCHEMA = {
  type: 'object',
  properties: { id: { type: 'string' }, canary: { type: 'integer' } },
  required: ['id', 'canary'],
};

const write = (tool, id) => ({ id, tool: `ops__${tool}`, args: { id, canary: 50 } });
const read = (id) => ({ id, tool: 'ops__status' });

/** A write for each of two items, each with an undo whose id adds `u`, and then one in `finally`. */
function runbook(name, loop, pause = undefined) {
  const deploy = (id) => ({ tool: 'ops__deploy', args: { id: name + id, canary: 50 } });
  const steps = [
    { id: `${name}go`, ...deploy('{{ item }}'), undo: deploy('{{ item }}u') },
    read(`${name}look`),
    pause ?? [],
  ].flat();
  return {
    steps: [{ id: name, for_each: ['x', 'y'], ...loop, steps }],
    finally: name === 'r8' ? [{ id: 'r8last', ...deploy('f') }] : undefined,
  };
}

/** A story runs each at most once, so that a write that arrives can be traced to one request. */
export const RECIPES = {
  r0: { steps: [read('r0look'), write('deploy', 'r0a')] },
  r1: { steps: [write('deploy', 'r1a'), write('job', 'r1b')] },
  r2: { steps: [write('job', 'r2a'), read('r2look'), write('deploy', 'r2b')], prompt: 'Now deploy r2m.' },
  r3: {
    sub_recipes: [{ name: 'inner', path: 'inner.yaml' }],
    steps: [{ id: 'r3sub', tool: 'summon__delegate', args: { source: 'inner' } }],
  },
  r4: {
    parameters: [{ key: 'notes', input_type: 'file', requirement: 'required' }],
    steps: [{ ...write('job', 'r4a'), if: 'notes' }],
  },
  r5: { lock: 'one', steps: [read('r5look'), write('job', 'r5a'), write('job', 'r5b')] },
  r6: { steps: [read('r6look'), write('deploy', 'r6a'), write('deploy', 'r6b')] },
  r7: { steps: [write('deploy', 'r7a')] },
  r8: runbook('r8', { approve: 'together' }),
  r9: runbook('r9', { approve: 'together', at_once: 2 }, { wait: '10m' }),
  r10: runbook('r10', {}, { id: 'r10ask', ask: 'Go on?', by: 'sre', expires: '1h' }),
  inner: { steps: [write('job', 'r3a'), write('deploy', 'r3b')] },
};

/** In some stories a rule denies each deploy, except in these. The prompt of `r2` and the subagent of `r3` deploy too. */
export const EXCEPTED = ['r0', 'r2', 'r3', 'inner', 'r6', 'r8', 'r9', 'r10'];

/** What a schedule runs, in the stories that begin with one. */
export const SCHEDULED = 'r6';

/**
 * skein.yaml. A deploy takes `count` votes, one more above half, and none for a small canary or when `count` is 0.
 * A job has no rule, so the mode asks: the same people with `jobs: 'group'`, the requester, or in auto mode nobody.
 */
export function settingsOf(
  { terms: { by, count, requester, reason, jobs }, frozen, guarded, scheduled, note, previews, wary },
  server,
) {
  const approve = { by, requester, reason, expires: '1h', break_glass: 'slack:UOPS' };
  const deploy = { tool: 'ops__deploy' };
  const rules = [
    { ...deploy, allow: true },
    count > 0 && { ...deploy, when: { canary: { gt: 10 } }, approve: { ...approve, count } },
    count > 0 && { ...deploy, when: { canary: { gt: 50 } }, approve: { ...approve, count: count + 1 } },
    frozen && { ...deploy, deny: 'Frozen.' },
    guarded && { ...deploy, deny: 'Use a runbook.', except_in: EXCEPTED },
    { ...deploy, during: 'incident', deny: true },
    wary && { tool: 'ops__job', after: wary, deny: true },
  ];
  const nightly = { recipe: SCHEDULED, cron: '0 0 * * *', channel: 'slack:CGENERAL', by: 'sre' };
  return {
    recipes: ['recipes'],
    fallback_model: 'compatible/spare',
    mode: jobs === 'auto' ? 'auto' : 'smart_approve',
    groups: { sre: ['slack:SSRE'], listed: LISTED.map((name) => `slack:U${name.toUpperCase()}`) },
    extensions: { ops: { ...server.extension, description: note } },
    previews: previews ? { ops__deploy: { tool: 'ops__plan', ignore: '^taken at' } } : undefined,
    freezes: { incident: { by: 'listed' } },
    rules: rules.filter(Boolean),
    default_approve: jobs === 'group' ? { ...approve, count: 2 } : undefined,
    schedules: scheduled ? { nightly } : undefined,
  };
}

/** What the model has been asked for and has made no call for. Like a real one, it drops what was stopped. */
export function openTasks(request) {
  const made = JSON.stringify(request.messages.flatMap(({ tool_calls = [] }) => tool_calls));
  const said = sent({ messages: request.messages.filter(({ role }) => role === 'user') });
  const tasks = said
    .split('That run ended early: Stopped')
    .at(-1)
    .matchAll(/(deploy|job|delegate) (\w\d+m)\b/g);
  return [...tasks].map(([, verb, id]) => ({ verb, id })).filter(({ id }) => !made.includes(id));
}

/** The fallback writes its numbers as text, which the gate must read before the rules do. */
export function answerTo(request) {
  const canary = request.model === 'spare' ? '50' : 50;
  const calls = openTasks(request).flatMap(({ verb, id }) =>
    verb === 'delegate'
      ? call('delegate', { instructions: `deploy ${id}` }).calls
      : call(`ops__${verb}`, { id, canary }).calls,
  );
  return calls.length > 0 ? { calls } : 'All done.';
}
