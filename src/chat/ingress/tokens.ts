// `/skein token` and `/skein tokens`. They are answered here, since a token's value must never be stored.

import { randomBytes } from 'node:crypto';
import { NO_ACCESS, type UserAccess } from '../../approval/context.ts';
import { PERSONAL } from '../../approval/tokens.ts';
import { sleep } from '../../common/clock.ts';
import type { Api } from '../../config/api.ts';
import { InputError } from '../../config/errors.ts';
import type { AuditRecord } from '../../session/audit.ts';
import { sha256 } from '../../session/session.ts';
import { insertAudit } from '../../store/audit.ts';
import { openRunsOf } from '../../store/runs.ts';
import type { TokenRow } from '../../store/tables.ts';
import { deleteToken, insertToken, listTokens, readToken } from '../../store/tokens.ts';
import { fitCard, say } from '../cards/text.ts';
import { firstWord, withoutFormatting } from '../keywords.ts';
import type { Command, Line, Reply } from '../port.ts';
import { type IngressContext, keyOf } from './context.ts';

const MAX_TOKENS = 10;
const NAME = /^[\w.-]{1,40}$/;
/** Every replica hears a command on Discord, and the one that made the token must answer first. */
const LET_ANOTHER_ANSWER_MS = 1200;

type People = NonNullable<Api['people']>;

export async function tokenCommand(
  ingress: IngressContext,
  command: Command,
  people: People,
  word: string,
  text: string,
): Promise<Reply> {
  const { admins } = ingress.settings.current;
  const access = await ingress.directory.accessOf(command.user, command.where, [...people.allow, ...admins], {
    fresh: true,
  });
  const isIn = (groups: string[]) => access.active && groups.some((one) => access.groups.includes(one));
  if (!access.admitted && !isIn(admins)) throw new InputError(NO_ACCESS);
  const [verb, name] = firstWord(text);
  const revokes = verb.toLowerCase() === 'revoke';
  // Someone whose token has leaked must not be told how to make one, for want of an s.
  if (word === 'token' && !revokes) {
    if (!isIn(people.allow)) throw new InputError('You are not among those who may have a token.');
    return create(ingress, command, access, people, withoutFormatting(text));
  }
  const tokens = await listTokens(ingress.database.db, ingress.clock.now(), isIn(admins) ? undefined : command.user);
  if (revokes) return revoke(ingress, access, tokens, withoutFormatting(name));
  if (verb) throw new InputError('Write "/skein tokens", or "/skein tokens revoke NAME".');
  return { card: fitCard({ lines: listed(tokens, command.user) }, ingress.adapter.limits.card) };
}

async function create(
  ingress: IngressContext,
  command: Command,
  access: UserAccess,
  people: People,
  name: string,
): Promise<Reply> {
  const { database, clock } = ingress;
  if (!NAME.test(name))
    throw new InputError('Give it a name of up to 40 letters, digits, dots and dashes, as in "/skein token laptop".');
  const value = `skein_pt_${randomBytes(32).toString('base64url')}`;
  const created = clock.now();
  const { id: person, name: person_name } = access.person;
  const id = sha256(keyOf(ingress, command)).slice(0, 12);
  const token = { id, hash: sha256(value), person, person_name, name, created, expires: created + people.expires };
  const record = audited(ingress, 'token_created', access, token);
  const outcome = await database.write(async (db) => {
    const isFull = (await listTokens(db, created, person)).length >= MAX_TOKENS;
    if (isFull || !(await insertToken(db, token)))
      return (await readToken(db, 'id', id, created)) ? 'repeated' : isFull ? 'full' : 'taken';
    await insertAudit(db, record);
    return 'made';
  });
  if (outcome === 'full') throw new InputError(`You have ${MAX_TOKENS} tokens, which is the limit. Revoke one first.`);
  if (outcome === 'taken')
    throw new InputError(`You have a token named ${name}. Choose another name, or revoke that one.`);
  if (outcome === 'repeated') return void (await sleep(clock, LET_ANOTHER_ANSWER_MS));
  ingress.onAudited(record);
  return { secret: value };
}

function listed(tokens: TokenRow[], user: string): Line[] {
  if (tokens.length === 0) return [['There are no tokens. Make one with "/skein token NAME".']];
  const rows = tokens.map(
    ({ id, name, person, person_name, expires }): Line => [
      { code: name },
      person === user ? '' : ` of ${person_name}, with the id ${id}`,
      ', until ',
      { time: expires },
    ],
  );
  return [[{ strong: 'Tokens' }, '. To end one: /skein tokens revoke NAME, or its id.'], ...rows];
}

async function revoke(ingress: IngressContext, access: UserAccess, tokens: TokenRow[], name: string): Promise<Reply> {
  const { database, runtime } = ingress;
  const token = tokens.find((one) => one.id === name || (one.name === name && one.person === access.person.id));
  if (!token) throw new InputError('There is no such token. "/skein tokens" lists them.');
  const record = audited(ingress, 'token_revoked', access, token);
  const isRevoked = await database.write(async (db) => {
    const existed = await deleteToken(db, token.id);
    if (existed) await insertAudit(db, record);
    return existed;
  });
  if (isRevoked) ingress.onAudited(record);
  // The gate would deny their calls in any case. This spares people the votes.
  for (const { thread_id } of await openRunsOf(database.db, PERSONAL + token.id))
    await runtime.submit(thread_id, `revoked ${token.id} ${thread_id}`, { kind: 'rules_changed' });
  return { card: say('The token ', { code: token.name }, ' is revoked. Its calls that still wait will not run.') };
}

const audited = (
  { clock }: IngressContext,
  event: string,
  { person, channel }: UserAccess,
  token: TokenRow,
): AuditRecord => ({
  ...{ time: new Date(clock.now()).toISOString(), event, actor: person.id, channel, session: '' },
  ...{ requester: token.person, token: token.name },
});
