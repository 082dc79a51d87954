// The runbooks of a story. Each has a shape, which is drawn at random, and which the oracle reads in place of its files.
import { MINUTE } from '../../support/clock.ts';

/** Between two tries of a call. */
export const EVERY_MS = 2 * MINUTE;

/** One runbook, or two. Two have the same targets only under one lock, since they would otherwise race. */
export function randomShapes(random, now) {
  const alpha = randomShape(random, ['eu', 'us', 'ap'], now);
  const lock = random.chance(0.35) && random.pick(['run', 'block', alpha.calls ? 'target' : 'block']);
  if (!lock && random.chance(0.85)) return { alpha };
  const beta = randomShape(random, lock ? ['eu', 'us'] : ['sa', 'af'], now, lock === 'target' ? 'calls' : undefined);
  const queues = random.chance(0.8);
  return { alpha: { ...alpha, lock, queues }, beta: { ...beta, lock, queues } };
}

/** Each target's steps are the runbook's own, a subagent's, or those of a recipe that it calls. */
function randomShape(
  random,
  targets,
  now,
  body = random.pick(['own', 'own', 'own', 'own', 'calls', 'calls', 'delegates']),
) {
  const from = now + 30 * MINUTE;
  return {
    targets: targets.slice(0, random.pick([2, 2, 3])),
    delegates: body === 'delegates',
    calls: body === 'calls',
    readsFirst: body === 'own' && random.chance(0.6),
    plan: body !== 'delegates' && random.pick([false, false, 'block', 'recipe']),
    atOnce: random.chance(body === 'own' ? 0.25 : 0.5) ? 2 : 1,
    maxFailures: random.chance(0.35) ? 1 : 0,
    tries: random.pick([1, 1, 1, 2, 3]),
    window: random.chance(0.25) && { from, until: from + random.pick([4, 20]) * MINUTE },
    pause: random.pick(['none', 'wait', 'wait', 'ask']),
    pausesFirst: random.chance(0.3),
    check: random.pick(['none', 'assert', 'assert', 'poll', 'tolerant poll']),
    grants: random.pick(['never', 'once', body === 'own' ? 'once' : 'for each target']),
    checksGrant: random.chance(0.2),
    hasLastCheck: random.chance(0.25),
    hasPrompt: random.chance(0.2),
    hasSecret: random.chance(0.25),
    hasNote: random.chance(0.25),
  };
}

const PAUSES = {
  none: [],
  wait: [{ id: 'pause', wait: '5m' }],
  ask: [{ id: 'pause', ask: 'Go on?', by: 'sre', expires: '1h' }],
};

const POLL = { until: 'steps.up.data.healthy', every: '1m', timeout: '3m' };
const CHECKS = {
  assert: { assert: 'steps.up.data.healthy' },
  poll: POLL,
  'tolerant poll': { ...POLL, continue_on_error: true },
};

const minutes = (ms) => `${ms / MINUTE}m`;
const triesOf = ({ tries }) => tries > 1 && { tries, every: minutes(EVERY_MS) };
const readStep = (name) => ({ id: 'before', tool: 'fleet__get', args: { id: `${name}-get-{{ item }}` }, show: false });
const healthStep = (id, name, target) => ({ id, tool: 'fleet__health', args: { id: `${name}-health-${target}` } });

/** What is done to one target: it is read, written and checked, with a pause before or after the write. */
function targetSteps(name, shape) {
  const { readsFirst, pause, pausesFirst, check } = shape;
  const key = !shape.hasSecret ? undefined : shape.calls || shape.delegates ? '{{ key }}' : '{{ steps.key.text }}';
  const set = (verb, value) => ({ tool: 'fleet__set', args: { id: `${name}-${verb}-{{ item }}`, value, key } });
  const before = readsFirst ? '{{ steps.before.by_item[item].text }}' : '{{ steps.before.text }}';
  const write = { id: 'set', ...set('set', `${name}_release`), ...triesOf(shape), undo: set('undo', before) };
  return [
    ...(readsFirst ? [] : [readStep(name)]),
    ...(pausesFirst ? [...PAUSES[pause], write] : [write, ...PAUSES[pause]]),
    ...(check === 'none' ? [] : [{ ...healthStep('up', name, '{{ item }}'), ...CHECKS[check] }]),
  ];
}

/** They fetch a secret, which each write of a target then carries, and hand it to the requester. */
const SECRET_STEPS = [
  { id: 'key', tool: 'access__key', secret: true },
  { notify: 'The key is {{ steps.key.text }}', to: ['requester'], private: true },
];
const SECRET_PARAMETER = { key: 'key', input_type: 'secret', requirement: 'required', description: 'The key' };

const LAST_NOTE = { notify: 'A note of its ending: {{ ending }}.', to: ['sre'] };

/** These come after the block that writes. The first tells the oracle that the run has left it. */
const lastCheck = (name) => [
  healthStep('left', name, 'left'),
  { wait: '10m' },
  { ...healthStep('last', name, 'all'), assert: 'steps.last.data.healthy' },
];

/** A step that opens a door, and the `finally` that closes it. */
function accessSteps(name, door, shape) {
  const { checksGrant } = shape;
  const step = (verb, value) => ({ id: verb, tool: `access__${verb}`, args: { id: `${name}-${verb}-${door}`, value } });
  return {
    grant: [{ ...step('grant', 'open'), assert: checksGrant ? 'steps.grant.data.ready' : undefined }],
    revoke: [{ ...step('revoke', checksGrant ? '{{ steps.grant.data.ticket }}' : 'closed'), ...triesOf(shape) }],
  };
}

const lockOf = ({ lock, queues }, place, key = 'fleet') =>
  lock === place && { lock: key, lock_wait: queues ? '2h' : undefined };

function loopOf(name, shape) {
  const { targets, delegates, calls, atOnce, maxFailures } = shape;
  const loop = { id: 'each', for_each: targets, at_once: atOnce, max_failures: maxFailures || undefined };
  const values = { item: '{{ item }}', key: shape.hasSecret ? '{{ steps.key.text }}' : undefined };
  if (delegates) return { ...loop, tool: 'summon__delegate', args: { source: 'one', parameters: values } };
  return calls ? { ...loop, recipe: 'one', values } : { ...loop, steps: targetSteps(name, shape) };
}

/** The steps that write, in a block if they have a plan, a time or a lock of their own. */
function writingSteps(shape, steps) {
  const { plan, window, lock } = shape;
  if (plan !== 'block' && !window && lock !== 'block') return steps;
  const time = window && { at: new Date(window.from).toISOString(), latest: minutes(window.until - window.from) };
  return [{ id: 'all', approve: plan === 'block' ? 'together' : undefined, ...time, ...lockOf(shape, 'block'), steps }];
}

/** The files of one runbook, by path. */
export function recipeFiles(name, shape) {
  const {
    targets,
    delegates,
    calls,
    readsFirst,
    plan,
    maxFailures,
    grants,
    hasLastCheck,
    hasPrompt,
    hasSecret,
    hasNote,
  } = shape;
  const own = grants === 'once' ? accessSteps(name, 'db', shape) : { grant: [] };
  const inner = grants === 'for each target' ? accessSteps(name, '{{ item }}', shape) : { grant: [] };
  const hasInner = delegates || calls;
  const runbook = {
    title: name,
    description: name,
    approve: plan === 'recipe' ? 'together' : undefined,
    ...lockOf(shape, 'run'),
    ...(hasInner && { sub_recipes: [{ name: 'one', path: 'one.yaml' }] }),
    steps: [
      ...(readsFirst ? [{ ...readStep(name), for_each: targets }] : []),
      ...(hasSecret ? SECRET_STEPS : []),
      ...writingSteps(shape, [...own.grant, loopOf(name, shape)]),
      ...(hasLastCheck ? lastCheck(name) : []),
    ],
    finally: hasNote ? [...(own.revoke ?? []), LAST_NOTE] : own.revoke,
    outputs: maxFailures > 0 ? { given_up: '[{{ steps.each.failed | join(" ") }}]' } : undefined,
    prompt: hasPrompt ? `Report on ${name}.${hasSecret ? ' Its key is {{ steps.key.text }}.' : ''}` : undefined,
  };
  const one = {
    title: 'one',
    description: 'One target.',
    parameters: [
      { key: 'item', input_type: 'string', requirement: 'required', description: 'The target' },
      ...(hasSecret ? [SECRET_PARAMETER] : []),
    ],
    ...lockOf(shape, 'target', 'fleet-{{ item }}'),
    steps: [...inner.grant, ...targetSteps(name, shape)],
    finally: inner.revoke,
  };
  return { [`recipes/${name}/recipe.yaml`]: runbook, ...(hasInner && { [`recipes/${name}/one.yaml`]: one }) };
}
