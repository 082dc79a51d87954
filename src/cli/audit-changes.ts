// Joins the audit's records into one row for each write that was sent.
import { type AuditRecord, approverIds } from '../session/audit.ts';
import type { Args } from '../session/events.ts';
import { auditPages } from '../store/audit.ts';
import type { Db } from '../store/database.ts';
import { createAuditUpgrade } from './audit-upgrade.ts';

export interface ChangeRow
  extends Pick<
    AuditRecord,
    | 'time'
    | 'tool'
    | 'requester'
    | 'requesterName'
    | 'requestReason'
    | 'token'
    | 'onBehalfOf'
    | 'rule'
    | 'ruleName'
    | 'previewHash'
    | 'previewText'
    | 'kind'
    | 'recipe'
    | 'recipeHash'
    | 'recipeCommit'
    | 'channel'
    | 'session'
    | 'call'
    | 'link'
  > {
  approvers: string[];
  /** In the same order, and empty where a name is no longer known. */
  approverNames: string[];
  args?: Args;
  /** Each reason that was given for it. */
  brokenGlass?: string;
  /** `unknown` until a result is on record. */
  outcome: string;
  /** What a person said of an unknown outcome. */
  resolution?: string;
}

/** From the start of the audit, since a vote can be days older than its call. */
export async function readChanges(db: Db, isWanted: (time: string) => boolean): Promise<ChangeRow[]> {
  const open = new Map<string, AuditRecord[]>();
  const latest = new Map<string, ChangeRow>();
  const rows = new Set<ChangeRow>();
  const upgrade = createAuditUpgrade(db);
  for await (const page of auditPages(db, 0)) {
    for (const record of page.filter(({ call }) => call)) {
      const key = `${record.session} ${record.call}`;
      const earlier = open.get(key) ?? [];
      const row = latest.get(key);
      open.set(key, [...earlier, record]);
      if (record.event === 'call_started' && isWanted(record.time)) {
        const change = toRow(await upgrade([...earlier, record]));
        if (change) rows.add(change);
        if (change) latest.set(key, change);
      }
      // It provably did not arrive, and has another row if it is tried again.
      if (record.event === 'call_postponed' && row) rows.delete(row);
      if (record.event === 'call_finished' && row) row.outcome = record.outcome ?? 'unknown';
      if (record.event === 'outcome_resolved' && row) row.resolution = `${record.outcome}, said ${record.actor}`;
      if (record.event === 'call_finished' || record.event === 'outcome_resolved') open.delete(key);
    }
  }
  return [...rows];
}

/** `records` are those of one call, up to its start. */
function toRow(records: AuditRecord[]): ChangeRow | undefined {
  const started = records.at(-1) as AuditRecord;
  const permitted = records.findLast(({ event }) => event === 'call_permitted');
  const { rule = '', ruleName, approvers: named = [], previewHash, previewText, args = started.args } = permitted ?? {};
  if (!started.write) return undefined;
  const approvers = approverIds(rule);
  const glass = approvers.flatMap((id) => {
    const vote = records.findLast(({ event, actor }) => event === 'vote_cast' && actor === id);
    const reason = named.find((one) => one.id === id)?.breakGlass ?? (vote?.outcome === 'break_glass' && vote.reason);
    return reason ? `${id}: ${reason}` : [];
  });
  const {
    time,
    tool,
    requester,
    requesterName,
    requestReason,
    recipe,
    recipeHash,
    recipeCommit,
    channel,
    session,
    call,
    link,
    kind,
    token,
    onBehalfOf,
  } = started;
  return {
    ...{ time, tool, requester, requesterName, requestReason, approvers },
    approverNames: approvers.map((id) => named.find((one) => one.id === id)?.name ?? ''),
    rule: approvers.length > 0 ? rule.slice(rule.indexOf(' under ') + ' under '.length) : rule,
    ...{ ruleName, args, previewHash, recipe, recipeHash, recipeCommit, brokenGlass: glass.join('; ') || undefined },
    ...{ outcome: 'unknown', channel, session, call, link, kind, previewText, token, onBehalfOf },
  };
}
