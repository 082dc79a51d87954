// One step of an approval's `escalate`. Its event is stored before anything is sent, so nothing is sent twice.

import { dueEscalations } from '../approval/escalation.ts';
import { freezesOn } from '../approval/freezes.ts';
import { untilAborted } from '../common/abort.ts';
import { clip } from '../common/text.ts';
import { messageOf } from '../config/errors.ts';
import { decide } from '../policy/decide.ts';
import { mapStrings } from '../recipes/index.ts';
import { evaluate } from '../recipes/template/render.ts';
import type { Retries } from '../session/call-events.ts';
import { type Call, nameOf } from '../session/calls.ts';
import type { Draft, Escalation, Outcome } from '../session/events.ts';
import { channelOf } from '../session/session.ts';
import { mainAgent } from '../session/state.ts';
import { commandVariables } from './calls/command-variables.ts';
import type { MoveContext } from './context.ts';
import { NotConnected, type OperatorCall, prepareOperatorCall } from './operator-tools.ts';
import { mayMove } from './runbooks/holds.ts';

const MAX_REASON_CHARS = 300;
/** Between look-ups that fail, and between pages that do not arrive. A pager is often down in the very incident that needs its people. */
const RETRY_MINUTES = [1, 1, 3, 5, 10, 20, 20];

type Page = Extract<Escalation, { tool: string }>;

export async function escalate(context: MoveContext, call: Call, key: string, step: Escalation): Promise<void> {
  try {
    await ('tool' in step ? page(context, call, key, step) : tell(context, call, key, step));
  } catch (error) {
    if (!context.signal.aborted) throw error;
  }
}

/** A vote, a denial or a shutdown may have come while people or the tool were being looked up. */
function recordIfDue(context: MoveContext, call: Call, key: string, draft: Draft): Promise<boolean> {
  const { session, clock, signal, draining } = context;
  return session.append((state) => {
    const isHeld = signal.aborted || draining.aborted || context.hasUnreadVeto() || !mayMove(state, call);
    return !isHeld && dueEscalations(state, call, clock.now()).has(key) ? [draft] : [];
  });
}

function retriesOf({ clock }: MoveContext, call: Call, key: string, hasFailed: boolean): Retries {
  const tries = call.escalationTries?.[key]?.length ?? 0;
  const minutes = hasFailed ? RETRY_MINUTES[tries] : undefined;
  return { againAt: minutes && clock.now() + minutes * 60_000, isRetry: tries > 0 || undefined };
}

async function tell(context: MoveContext, call: Call, key: string, { to, afterMs }: Exclude<Escalation, Page>) {
  const { directory, session, signal } = context;
  const { ids, problems } = await untilAborted(
    directory.peopleIn(to, session.thread.platform, { fresh: true, unfold: true }),
    signal,
  );
  const tries = call.escalationTries?.[key] ?? [];
  const known = [...tries.flat(), ...(call.approval?.votes.map(({ by }) => by.id) ?? [])];
  const told = ids.filter((id) => !known.includes(id));
  const retries = retriesOf(context, call, key, problems.length > 0);
  const event = { call: call.id, key, afterMs, to, told, problem: problems[0], ...retries };
  await recordIfDue(context, call, key, { type: 'approval_escalated', ...event });
}

async function page(context: MoveContext, call: Call, key: string, step: Page) {
  const { session, signal, secrets } = context;
  const about = { call: call.id, key, tool: step.tool };
  async function finished(outcome: Outcome, text: string, isUnreachable = false): Promise<Draft> {
    const reason = outcome === 'ok' ? undefined : clip(await secrets.maskLong(text), MAX_REASON_CHARS);
    return { type: 'page_finished', ...about, outcome, reason, ...retriesOf(context, call, key, isUnreachable) };
  }
  if (call.escalations?.[key] === 'started')
    return void (await session.append([await finished('unknown', 'Skein stopped while it was running.')]));

  let prepared: OperatorCall;
  try {
    prepared = await untilAborted(preparePage(context, call, step), signal);
  } catch (error) {
    const notRun = await finished('not_run', messageOf(error), error instanceof NotConnected);
    return void (await recordIfDue(context, call, key, notRun));
  }
  const variables = commandVariables(session, `${call.id}-${key}`);
  if (!(await recordIfDue(context, call, key, { type: 'page_started', ...about, args: prepared.args }))) return;
  const { outcome, text, unreachable } = await prepared.send(`${call.id}-${key}`, signal, variables);
  await session.append([await finished(unreachable ? 'not_run' : outcome, text, unreachable)]);
}

/** It skips the mode's approval. The rules hold for it, as they do for a call of the operator's own schedule. */
async function preparePage(context: MoveContext, call: Call, step: Page): Promise<OperatorCall> {
  const { config, extensions, session } = context;
  const { state, thread } = session;
  const link = state.link ?? config.ids.threadLink(thread.platform, thread.channel, thread.thread ?? '') ?? '';
  const what = call.kind === 'plan' ? `the plan of ${mainAgent(state).recipe?.name}` : nameOf(call);
  // Neither is text that the thread has taken in, so no `after` rule has anything to guard against.
  const given = mapStrings(step.args ?? {}, (text) => evaluate(text, { tool: what, link }));
  const prepared = await prepareOperatorCall(extensions, config, step.tool, given);
  const { tool, args } = prepared;
  const verdict = decide(
    { ...config, mode: 'auto' },
    {
      ...{ ...tool, tool: tool.name, args, channel: channelOf(thread), freezes: await freezesOn(context, state) },
      ...{ recipes: [], running: [], groups: [], granted: false, unattended: { by: [], byOperator: true } },
    },
  );
  if (verdict.kind === 'allow') return prepared;
  throw new Error(verdict.kind === 'deny' ? verdict.reason : `A rule wants approval for ${tool.name} itself.`);
}
