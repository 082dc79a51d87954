// The people and settings of the stories that have a world. Each call has an `id` such as `alpha-undo-eu`, which
// names its runbook, what it does, and its target.

import { HOUR } from '../../support/clock.ts';

export const PEOPLE = ['dev', 'ops', 'sre1', 'sre2', 'sre3'];
export const REQUESTER = 'dev';
export const ADMIN = 'ops';
export const GROUPS = { sre: ['sre1', 'sre2'], leads: ['sre3'] };

/** What a step with `secret: true` fetches. Servers repeat it in their answers. */
export const KEY = 'Zq8v"Lm2 Xw9/Rt4&Kp7\\Hs3';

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
  /** The servers of `fleet` take each write as a task. */
  hasTasks: random.chance(0.25),
  /** A rule denies the writes of `fleet`, except in the runbooks' own steps. */
  isGuarded: random.chance(0.15),
});

const minuteOf = (time) => new Date(time).toISOString().slice(0, 16).replace('T', ' ');

const idOf = (person) => `slack:U${person.toUpperCase()}`;

/** skein.yaml. Every card expires, so that a run which is left alone must end. */
export function settingsOf({ approvers, hasPreviews, isGuarded, site, beganAt, dayEndsAt }, servers) {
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
    freezes: { incident: { by: 'leads' }, day: { from: minuteOf(beganAt - HOUR), to: minuteOf(dayEndsAt) } },
    rules: [
      ...unasked.map((name) => ({ tool: `${name}__*`, allow: true })),
      { tool: 'fleet__set', during: 'incident', deny: true },
      { tool: 'fleet__set', during: 'day', deny: 'Not by day.' },
      ...(isGuarded ? [{ tool: 'fleet__set', deny: 'Use a runbook.', except_in: ['alpha', 'beta'] }] : []),
    ],
  };
}
