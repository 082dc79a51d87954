// The runbooks and settings of the stories that have a world. Each call has an `id` such as `alpha-undo-eu`, which
// names its runbook, what it does, and its target.

export const PEOPLE = ['dev', 'ops', 'sre1', 'sre2', 'sre3'];
export const REQUESTER = 'dev';
export const ADMIN = 'ops';
export const GROUPS = { sre: ['sre1', 'sre2'], leads: ['sre3'] };

/** One server each. The extension `fleet` reaches one of the first two, and `access` the last. */
export const SITES = ['staging', 'production', 'access'];

export const extensionOf = (verb) => (verb === 'grant' || verb === 'revoke' ? 'access' : 'fleet');

export const CALL_ID = /\b(?:alpha|beta)-(?:set|undo|grant|revoke)-\w+/g;

export function partsOf(id) {
  const [runbook, verb, target] = id.split('-');
  return { id, runbook, verb, target };
}

export const randomTerms = (random) => ({
  approvers: {
    fleet: random.pick(['nobody', 'nobody', 'requester', 'sre', 'sre']),
    access: random.pick(['nobody', 'nobody', 'requester', 'leads']),
  },
  hasPreviews: random.chance(0.75),
  hasLargeValues: random.chance(0.15),
});

/** One runbook, or two. Two have the same targets only under one lock, since they would otherwise race. */
export function randomShapes(random) {
  const alpha = { ...randomShape(random, ['eu', 'us', 'ap']), hasLock: random.chance(0.3) };
  if (!alpha.hasLock && random.chance(0.85)) return { alpha };
  const beta = { ...randomShape(random, alpha.hasLock ? ['eu', 'us'] : ['sa', 'af']), hasLock: alpha.hasLock };
  return { alpha, beta };
}

function randomShape(random, targets) {
  const delegates = random.chance(0.2);
  return {
    targets: targets.slice(0, random.pick([2, 2, 3])),
    delegates,
    readsFirst: !delegates && random.chance(0.6),
    hasPlan: !delegates && random.chance(0.45),
    atOnce: random.chance(delegates ? 0.5 : 0.2) ? 2 : 1,
    pause: random.pick(['none', 'wait', 'wait', 'ask']),
    pausesFirst: random.chance(0.3),
    check: random.pick(['none', 'assert', 'assert', 'poll', 'tolerant poll']),
    grants: random.pick(['never', 'once', delegates ? 'for each target' : 'once']),
    checksGrant: random.chance(0.2),
    hasPrompt: random.chance(0.2),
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

const readStep = (name) => ({ id: 'before', tool: 'fleet__get', args: { id: `${name}-get-{{ item }}` }, show: false });

/** What is done to one target: it is read, written and checked, with a pause before or after the write. */
function targetSteps(name, { readsFirst, pause, pausesFirst, check }) {
  const set = (verb, value) => ({ tool: 'fleet__set', args: { id: `${name}-${verb}-{{ item }}`, value } });
  const before = readsFirst ? '{{ steps.before.by_item[item].text }}' : '{{ steps.before.text }}';
  const write = { id: 'set', ...set('set', `${name}_release`), undo: set('undo', before) };
  const up = { id: 'up', tool: 'fleet__health', args: { id: `${name}-health-{{ item }}` }, ...CHECKS[check] };
  return [
    ...(readsFirst ? [] : [readStep(name)]),
    ...(pausesFirst ? [...PAUSES[pause], write] : [write, ...PAUSES[pause]]),
    ...(check === 'none' ? [] : [up]),
  ];
}

/** A step that opens a door, and the `finally` that closes it. */
function accessSteps(name, door, { checksGrant }) {
  const step = (verb, value) => ({ id: verb, tool: `access__${verb}`, args: { id: `${name}-${verb}-${door}`, value } });
  return {
    grant: [{ ...step('grant', 'open'), assert: checksGrant ? 'steps.grant.data.ready' : undefined }],
    revoke: [step('revoke', checksGrant ? '{{ steps.grant.data.ticket }}' : 'closed')],
  };
}

/** The files of one runbook, by path. */
export function recipeFiles(name, shape) {
  const { targets, delegates, readsFirst, hasPlan, atOnce, grants, hasLock, hasPrompt } = shape;
  const own = grants === 'once' ? accessSteps(name, 'db', shape) : { grant: [] };
  const inner = grants === 'for each target' ? accessSteps(name, '{{ item }}', shape) : { grant: [] };
  const body = delegates
    ? { tool: 'summon__delegate', args: { source: 'one', parameters: { item: '{{ item }}' } } }
    : { steps: targetSteps(name, shape) };
  const writes = [...own.grant, { id: 'each', for_each: targets, at_once: atOnce, ...body }];
  const runbook = {
    title: name,
    description: name,
    ...(hasLock && { lock: 'fleet', lock_wait: '2h' }),
    ...(delegates && { sub_recipes: [{ name: 'one', path: 'one.yaml' }] }),
    steps: [
      ...(readsFirst ? [{ ...readStep(name), for_each: targets }] : []),
      ...(hasPlan ? [{ id: 'all', approve: 'together', steps: writes }] : writes),
    ],
    finally: own.revoke,
    prompt: hasPrompt ? `Report on ${name}.` : undefined,
  };
  const one = {
    title: 'one',
    description: 'One target.',
    parameters: [{ key: 'item', input_type: 'string', requirement: 'required', description: 'The target' }],
    steps: [...inner.grant, ...targetSteps(name, shape)],
    finally: inner.revoke,
  };
  return { [`recipes/${name}/recipe.yaml`]: runbook, ...(delegates && { [`recipes/${name}/one.yaml`]: one }) };
}

const idOf = (person) => `slack:U${person.toUpperCase()}`;

/** skein.yaml. Every card expires, so that a run which is left alone must end. */
export function settingsOf({ approvers, hasPreviews, site }, servers) {
  const extension = (name, server) => ({
    ...server.extension,
    default_approve: { by: approvers[name] in GROUPS ? approvers[name] : undefined, expires: '1h' },
  });
  const unasked = Object.keys(approvers).filter((name) => approvers[name] === 'nobody');
  return {
    recipes: ['recipes'],
    admins: [idOf(ADMIN)],
    groups: { sre: ['slack:SSRE'], leads: GROUPS.leads.map(idOf) },
    extensions: { fleet: extension('fleet', servers[site]), access: extension('access', servers.access) },
    previews: hasPreviews ? { fleet__set: { tool: 'fleet__diff' } } : undefined,
    freezes: { incident: { by: 'leads' } },
    rules: [
      ...unasked.map((name) => ({ tool: `${name}__*`, allow: true })),
      { tool: 'fleet__set', during: 'incident', deny: true },
    ],
  };
}
