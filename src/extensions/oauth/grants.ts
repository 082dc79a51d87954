import { setTimeout as delay } from 'node:timers/promises';
import { createQueue } from '../../common/queue.ts';
import { messageOf } from '../../config/errors.ts';
import { type Account, reportSecrets } from './account.ts';
import { REQUEST_MS } from './discovery.ts';
import { type Authorization, refreshTokens, revokeTokens, type Tokens } from './tokens.ts';
import { encryptedRecord } from './vault.ts';

const POLL_MS = 100;
/** A replica that has held the lock for this long has died. */
const LOCK_TIMEOUT_MS = REQUEST_MS + 5000;

/** What one sign-in gave. */
export interface Grant extends Authorization {
  /** Outlasts a refresh, but not a new sign-in, which may be to another account. */
  id: string;
  tokens: Tokens;
  /** A scope that the server has asked for since, and that only a new sign-in can give. */
  wanted?: string;
}

export type Grants = ReturnType<typeof createGrants>;

/** Extensions with the same address share a grant only if they would have asked for the same one. */
function grantRecord({ options, url, person, extension }: Account) {
  return encryptedRecord<Grant>(options, 'grant', url, person, extension.client_id, extension.scopes?.toSorted());
}

/** Whoever removes this may change the grant, and then puts it back. */
const lockRecord = (account: Account) => encryptedRecord<true>(account.options, 'turn', grantRecord(account).id);

export function createGrants() {
  const changes = createQueue();

  async function read(account: Account): Promise<Grant | undefined> {
    const grant = await grantRecord(account).read();
    reportSecrets(account.options, grant?.tokens.access, grant?.tokens.refresh);
    return grant;
  }

  /** Changes go one at a time, across replicas too: an issuer may revoke a grant whose refresh token it sees twice. */
  function change(account: Account, next: (grant: Grant) => Promise<Grant | undefined>): Promise<Grant | undefined> {
    const record = grantRecord(account);
    const lock = lockRecord(account);
    return changes.run(record.id, async () => {
      const deadline = performance.now() + LOCK_TIMEOUT_MS;
      while (!(await lock.remove()) && performance.now() < deadline) {
        if (!(await record.read())) return undefined;
        await delay(POLL_MS);
      }
      try {
        const before = await read(account);
        const after = before && (await next(before));
        // A sign-in waits for no lock, and must not be overwritten by what became of the grant before it.
        const current = await read(account);
        if (current?.id !== before?.id) return current;
        if (!after) await record.remove();
        else if (after !== before) await record.write(after);
        return after;
      } finally {
        if (await record.read()) await lock.write(true);
      }
    });
  }

  /** Skips the change if another request has already replaced the tokens that `seen` had. */
  function changeIfSame(account: Account, seen: Grant, next: (grant: Grant) => Promise<Grant | undefined>) {
    const isSame = ({ tokens }: Grant) =>
      tokens.access === seen.tokens.access && tokens.staleAt === seen.tokens.staleAt;
    return change(account, async (grant) => (isSame(grant) ? next(grant) : grant));
  }

  return {
    read,

    async save(account: Account, grant: Grant): Promise<void> {
      await grantRecord(account).write(grant);
      await lockRecord(account).write(true);
    },

    /** Forgets a grant that cannot be refreshed. */
    refresh: (account: Account, seen: Grant) =>
      changeIfSame(account, seen, async (grant) => {
        const tokens = grant.tokens.refresh && (await refreshTokens(account, grant, grant.tokens.refresh));
        return tokens ? { ...grant, tokens } : undefined;
      }),

    discard: (account: Account, seen: Grant) => changeIfSame(account, seen, async () => undefined),

    want: (account: Account, seen: Grant, wanted: string) =>
      change(account, async (grant) => (grant.id === seen.id ? { ...grant, wanted } : grant)),

    /** The tokens are forgotten even if the issuer cannot be told. */
    async revoke(account: Account): Promise<void> {
      await change(account, async (grant) => {
        await revokeTokens(account, grant, grant.tokens).catch((error) => {
          account.options.log.warn(
            { extension: account.extension.name },
            `Tokens were not revoked: ${messageOf(error)}`,
          );
        });
        return undefined;
      });
    },
  };
}
