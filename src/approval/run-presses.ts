// The presses that are about a run as a whole: Retry, a word on an unknown write, and its clean-up.

import type { Execution } from '../session/agents.ts';
import { awaitsAnswer, nameOf } from '../session/calls.ts';
import { goesOnOnceResolved } from '../session/changes.ts';
import { hasCleanUpLeft, repeatedByCleanUp } from '../session/clean-up.ts';
import type { Draft, Person, Trigger } from '../session/events.ts';
import { doubtfulWrites, unknownWrite } from '../session/execution.ts';
import type { State, UncleanRun } from '../session/state.ts';
import { failedRun, mainAgent, uncleanRun, waitingCards } from '../session/state.ts';
import type { Press, PressResult } from './press.ts';
import { NOT_ANSWERING } from './votes.ts';

export const MOVED_ON = 'The thread has moved on since.';

/** The word on the one write that a button names. A button that names none can mean only the last that is left. */
function resolution(execution: Execution, of: string, { target: { verb, tag }, text }: Press, by: Person) {
  const left = doubtfulWrites(execution);
  const write = tag || left.length === 1 ? unknownWrite(execution, tag)?.call?.id : undefined;
  if (!write) return undefined;
  const resolution = verb === 'confirmTookEffect' ? 'took_effect' : 'run_again';
  const event = { type: 'outcome_resolved', of, write, by, resolution, note: text || undefined } as const;
  return { event, isLast: left.length === 1 };
}

/** A write is sent again only from the form that confirms it. */
const lacksForm = ({ target: { verb }, text }: Press) => verb === 'runAgain' && text === undefined;

export function retry(state: State, press: Press, by: Person): PressResult {
  const { verb, subject } = press.target;
  const failed = failedRun(state, subject);
  if (!failed) return MOVED_ON;
  const requested: Draft = { type: 'retry_requested', from: by, of: subject };
  if (verb === 'retry') return [requested];
  const resolved = resolution(failed.execution, subject, press, by);
  if (!resolved) return MOVED_ON;
  if (lacksForm(press)) return [];
  return resolved.isLast ? [resolved.event, requested] : [resolved.event];
}

/** The unknown write's own buttons, on the offer to undo. */
export function resolveUnderOffer(state: State, press: Press, by: Person): PressResult {
  const call = state.calls[press.target.subject];
  const { execution } = state.agents[call?.agent ?? ''] ?? {};
  const resolved = execution && resolution(execution, state.run?.id ?? '', press, by);
  if (call?.kind !== 'offer' || !awaitsAnswer(call, 0) || !resolved) return MOVED_ON;
  const goesOn = goesOnOnceResolved(execution);
  if (press.target.verb !== 'confirmTookEffect' && (lacksForm(press) || !goesOn)) return [];
  const { id, agent } = call;
  const said: Draft = { ...resolved.event, agent };
  if (!goesOn || !resolved.isLast) return [said];
  return [
    said,
    { type: 'call_finished', call: id, tool: nameOf(call), outcome: 'ok', text: 'The run goes on.' },
    { type: 'closing_cancelled', agent, by },
  ];
}

/** The run that a button is about: one that needs attention, or else the one that is going or is next. */
export function runBehind(state: State, subject: string): { execution: Execution; trigger?: Trigger } {
  const ended = state.unclean.find(({ run }) => run === subject) ?? (state.run ? undefined : state.queue[0]);
  if (ended) return ended;
  // Those who are being asked now count as those who were asked before.
  const { execution } = mainAgent(state);
  const { needs = [], voters = [] } = execution.approved ?? {};
  const waiting = waitingCards(state).flatMap(({ approval }) => approval.needs.filter(({ confirms }) => !confirms));
  return {
    trigger: state.run?.trigger,
    execution: { ...execution, approved: { needs: [...needs, ...waiting], voters } },
  };
}

/** Whether the run that is going has come to its clean-up. */
export const isCleaningUp = ({ run, agents }: State): boolean =>
  Boolean(run) &&
  Object.values(agents).some(
    ({ execution }) => (execution.closing?.undos.length ?? 0) > 0 || hasCleanUpLeft(execution),
  );

export const unknownCleanUpOf = ({ execution, subagents }: UncleanRun): string[] =>
  [execution, ...subagents.map((one) => one.execution)].flatMap(repeatedByCleanUp);

/** `mayDecide`: the person answers for the run. */
export function pressCleanUp(
  state: State,
  { target: { verb, subject }, text }: Press,
  by: Person,
  mayDecide: boolean,
): PressResult {
  const left = uncleanRun(state, subject);
  const isGoing = state.run?.id === subject && isCleaningUp(state) && !state.run.skipReason;
  if (!(verb === 'goOn' ? state.restored : verb === 'skipCleanUp' ? isGoing : left)) return MOVED_ON;
  if (!mayDecide) return NOT_ANSWERING;
  switch (verb) {
    case 'goOn':
      return [{ type: 'restore_accepted', by }];
    case 'skipCleanUp':
      return text ? [{ type: 'cleanup_skipped', by, reason: text }] : [];
    case 'markHandled':
      return text ? [{ type: 'attention_settled', of: subject, by, note: text }] : [];
    default: {
      // A write that may have taken effect is sent again only from the form that confirms it.
      const isUnconfirmed = text === undefined && left && unknownCleanUpOf(left).length > 0;
      return isUnconfirmed ? [] : [{ type: 'cleanup_requested', of: subject, by, note: text || undefined }];
    }
  }
}
