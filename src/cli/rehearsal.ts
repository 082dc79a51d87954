// What `skein eval` and `skein test` share: a Skein with data of its own, among pretend people.

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { createTerminal } from '../../adapters/terminal/index.ts';
import type { Adapter, Card } from '../chat/port.ts';
import { mapValues } from '../common/json.ts';
import { approvalsIn } from '../config/approvals.ts';
import { withVariables } from '../config/file-variables.ts';
import { listedIds, listedIn } from '../config/groups.ts';
import type { Config } from '../config/load.ts';

/** Gives `work` the real rules with nothing that leads to the real data, so a pretend vote is never on its record. */
export async function withOwnData<T>(config: Config, work: (config: Config) => Promise<T>): Promise<T> {
  const dataDir = await mkdtemp(join(tmpdir(), 'skein-rehearsal-'));
  const env = withVariables(config.env, { DATABASE_URL: undefined, SKEIN_DATA_DIR: dataDir });
  // A pretend card wakes nobody, and a group has only the members that it is given.
  const { rules, default_approve, extensions } = config;
  const quiet = structuredClone({ rules, default_approve, extensions });
  for (const [, approval] of approvalsIn(quiet)) approval.escalate = undefined;
  try {
    return await work({
      ...config,
      ...quiet,
      dataDir,
      env,
      groups: mapValues(config.groups, listedIn),
      approvals_channel: [],
      audit_log: false,
    });
  } finally {
    // The agent may have left something that cannot be removed, which must not cost the result.
    await rm(dataDir, { recursive: true, force: true }).catch(() => console.error(`Could not remove ${dataDir}.`));
  }
}

/** A rule may name an id where a group belongs. That id then stands for the pretend user too. */
export function enrol({ groups }: Config, user: string, names: string[] = []): void {
  for (const name of names) groups[name] = [...new Set([...listedIds(groups, [name]), user])];
}

/** A terminal that nobody sees, where each pretend person has their own name. It can pass for another platform. */
export function unseenTerminal({ dataDir }: Config, platform = 'terminal'): Adapter {
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createTerminal({ output, downloads: join(dataDir, 'files') });
  // A private note counts as posted, and nobody opens it.
  const unopened = (card: Card): Card => ({ ...card, reveal: undefined });
  return {
    ...terminal,
    platform,
    open: (channel, title, card, once) => terminal.open(channel, title, unopened(card), once),
    post: (place, content, once) =>
      terminal.post(place, 'card' in content ? { card: unopened(content.card) } : content, once),
    identify: async (user) => ({ name: user.replace(/^\w+:/, ''), active: true, trusted: true, groups: [] }),
  };
}
