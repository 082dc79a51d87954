import { recipeAt } from '../../agent/runbooks/scope.ts';
import { EXPIRED } from '../../approval/expiry.ts';
import { type Requesters, requestersOf } from '../../approval/requesters.ts';
import { approvals, awaitsReason, isMet } from '../../approval/tally.ts';
import { type CardVerb, offeredVerbs } from '../../approval/votes.ts';
import { clip } from '../../common/text.ts';
import type { ResolvedRecipe } from '../../recipes/index.ts';
import {
  type Approval,
  addressOf,
  awaitsApproval,
  type Call,
  type CallApproval,
  editsOf,
  type PlanApproval,
  type ToolCall,
} from '../../session/calls.ts';
import { cleanUpOf } from '../../session/clean-up.ts';
import type { Requirement, Vote } from '../../session/events.ts';
import { mainAgent, type State } from '../../session/state.ts';
import { isInFinally, labelOf, PLAN } from '../../session/step-tree.ts';
import { windowFor } from '../../session/windows.ts';
import { button } from '../buttons.ts';
import type { Block, Button, Card, Line, Span } from '../port.ts';
import { type ArgumentField, argumentFields, hiddenLines, isKeyArgument, isShort } from './arguments.ts';
import { whenNobodyIsThere } from './attention.ts';
import { describeChanges } from './changes.ts';
import type { CardContext } from './context.ts';
import { type CardParts, layOut } from './layout.ts';
import { approvers, throughToken } from './people.ts';
import { deniedAfterVotes, loopLines, planFields, triesInWords, waitLines } from './plan.ts';
import { previewBlocks, previewHeading } from './preview.ts';
import { outcomeOf, problemOf } from './status.ts';
import { escapeHidden, flattened, forPeople, oneLine, plural, showJson, toText, withTimes } from './text.ts';

const READY = 'The rules have changed, and ask for no more approvals. It runs when Approve is pressed.';

const MAX_EDITS = 3;
const MAX_WAITS_IN_HEAD = 5;
export const MAX_REASON_CHARS = 300;

/**
 * The card of a call that needed approval, at whatever point the log says it is. It says what will be done, where, why,
 * who asked, and who must still agree. `call` is masked. `whole` is for `file`, when the card cannot hold it all.
 */
export function approvalCard(
  call: Call,
  approval: Approval,
  state: State,
  context: CardContext,
  file: string,
): { card: Card; whole?: Line[] } {
  if (!awaitsApproval(call))
    return { card: { lines: layOut(decided(call, approval, state, context), context.limit).lines } };
  const { lines, whole } = layOut(waiting(call, approval, state, context), context.limit, file);
  return {
    card: {
      lines,
      blocking: true,
      buttons: buttons(state, approval, context.session),
      ...whenNobodyIsThere(state, call, context),
    },
    whole,
  };
}

function waiting(call: Call, approval: Approval, state: State, context: CardContext): CardParts {
  const { needs, votes, postponed, expiresAt, freeze, ready } = approval;
  const { unlistedUndos = 0 } = approval.kind === 'plan' ? approval : {};
  const { reason } = mainAgent(state).execution;
  const requesters = requestersOf(state, call);
  const needsReason = awaitsReason(state, approval);
  // A doubt is what sets this card apart, so it comes first.
  const doubtsFirst = needs.toSorted((a, b) => Number(!a.confirms) - Number(!b.confirms));
  const why = [...new Set(doubtsFirst.map(({ words, source }) => words ?? source))].join(' Also, ');
  // One rule may ask for a step and for its clean-up, and would be read twice.
  const distinct = [...new Map(needs.map((one) => [toText([tallyLine(one, approval, requesters)]), one])).values()];
  const { sincePlan } = approval.kind === 'call' ? approval : {};
  const isOpen = !ready && (needsReason || needs.some((requirement) => !isMet(requirement, votes, requesters)));
  const shortage = !ready && needs.map((one) => shortageOf(one, votes, requesters, context)).find(Boolean);
  const barred = needs.some(({ requester }) => !requester) && editorNames(call);
  // The requester's own word needs no tally.
  const isOwn = needs.every(({ by, count }) => !by && count === 1);
  const asker = isOwn && isOpen && !needsReason && isSoleAsker(state) ? requesters.current : undefined;
  const title = postponed ? 'Approved, and not sent yet' : needsReason ? 'Reason needed' : 'Approval needed';
  const foot: (Line | undefined | false | '')[] = [
    ...hiddenLines(allArguments(state.calls[call.id]?.approval), allArguments(approval)),
    Boolean(unlistedUndos) && [
      { strong: `Not on this list: ${plural(unlistedUndos, 'undo')}` },
      ', whose arguments are not known yet. Rolling back may need approval again.',
    ],
    sincePlan && [{ strong: 'The votes on its plan do not cover it' }, `: its ${sincePlan} changed since.`],
    ready ? [{ strong: READY }] : withTimes(`Why it asks: ${clip(why, 700)}`),
    reason && reasonLine(context.mask(reason)),
    ...requesterLines(call, approval, state, asker),
    ...(ready || isOwn ? [] : distinct).map((requirement) =>
      tallyLine(requirement, { votes, needs: distinct }, requesters),
    ),
    ...votes.map(voteLine),
    postponed && [`${clip(postponed, 300)} The approvals still count.`],
    // Only the platform knows how many its own groups have.
    barred &&
      !shortage && [`${barred} edited it, and cannot approve. If too few others are left, deny it and ask anew.`],
    shortage
      ? [{ strong: shortage }]
      : isOpen &&
        !asker && [needsReason ? 'Waiting for a reason from' : 'Waiting for', ...approvers(call, state, context)],
    expiresAt !== undefined && ['Expires ', { time: expiresAt }],
    freeze && [
      { strong: `The freeze ${freeze.name} begins ` },
      { time: freeze.since },
      ', and its rules hold for this call from then.',
    ],
  ];
  const head = [...headLines(title, approval), ...originLines(call, state, context)];
  const { execution } = state.agents[call.agent] ?? mainAgent(state);
  return {
    ...(approval.kind === 'plan'
      ? planParts([...head, ...loopLines(execution, approval.plan, context.mask)], approval, true)
      : { head: [...head, ...timeLines(call, approval, state)], ...callParts(call, approval) }),
    foot: foot.filter((line): line is Line => Boolean(line)),
  };
}

/** The first waits are always on the card. The others come before the calls, and are in the file if they do not fit. */
function planParts(head: Line[], approval: PlanApproval, withPreviews: boolean): Pick<CardParts, 'head' | 'fields'> {
  const waits = waitLines(approval);
  const later = waits.slice(MAX_WAITS_IN_HEAD).map((line): ArgumentField => ({ label: '', depth: 0, lines: [line] }));
  return {
    head: [...head, ...waits.slice(0, MAX_WAITS_IN_HEAD)],
    fields: [...later, ...planFields(approval.plan, withPreviews)],
  };
}

function timeLines(call: Call, approval: CallApproval, state: State): Line[] {
  const window = !approval.traits.readOnly && windowFor(state, call);
  const lines: (Line | undefined | false)[] = [
    approval.tries && [`After an error it is sent again: ${triesInWords(approval.tries)}.`],
    window && ['It is not sent after ', { time: window.until }, '.'],
  ];
  return lines.filter((line): line is Line => Boolean(line));
}

function callParts(call: Call, approval: CallApproval): Pick<CardParts, 'fields' | 'key' | 'blocks'> {
  const fields = argumentFields(approval.args);
  return {
    fields,
    key: fields.map(({ label }) => label).filter((label) => isKeyArgument(label, approval.needs)),
    blocks: [...previewBlocks(approval), ...editBlocks(editsOf(call), approval), ...undoBlocks(call, approval)],
  };
}

/** A step's undo, or the values that an undo could go back to instead. */
function undoBlocks(call: Call, { undo, args }: CallApproval): [Line, Block][] {
  if (call.kind === 'undo' && call.otherInput) {
    const [own, other] = call.isSwitched
      ? ['first read', 'read just before its step']
      : ['read just before its step', 'first read'];
    return [
      [
        [`These values are as ${own}. The other values, as ${other}:`],
        { block: describeChanges(args, JSON.parse(call.otherInput)) },
      ],
    ];
  }
  if (!undo) return [];
  const more = undo.isPartial ? ", with more from this call's result" : '';
  return [[[{ strong: 'Its undo' }, ': ', { code: undo.tool }, more], { block: showJson(undo.args, 0) }]];
}

/** On one line, so that it cannot pass for lines of the card. */
const reasonLine = (reason: string): Line => [`Reason: ${flattened(reason, MAX_REASON_CHARS)}`];

const allArguments = (approval?: Approval) =>
  approval?.kind === 'plan' ? { all: approval.plan.map(({ args }) => args) } : (approval?.args ?? {});

const editorNames = (call: Call) => [...new Set(editsOf(call).map(({ by }) => by.name))].join(' and ');

function decided(call: Call, approval: Approval, state: State, { mask }: CardContext): CardParts {
  const { reason } = mainAgent(state).execution;
  const { result, startedAt } = call;
  const editors = editorNames(call);
  const problem = result && problemOf(result);
  const foot: Line[] = [
    ...(editors
      ? [[`Edited by ${editors}${!approval.hash && startedAt ? '. As edited, it needs no approval.' : ''}`]]
      : []),
    ...(reason ? [reasonLine(mask(reason))] : []),
    ...(approval.kind === 'call' && approval.preview ? [previewHeading(approval.preview)] : []),
    ...approval.votes.map(voteLine),
    ...(problem ? [withTimes(clip(problem === EXPIRED ? 'It expired before it could run.' : problem, 700))] : []),
  ];
  const heading = `${outcomeOf(call)}${result?.frozen ? ' by a freeze' : ''}${call.kind === 'undo' ? ', as an undo' : ''}`;
  if (approval.kind === 'call')
    return { head: headLines(heading, approval), fields: argumentFields(approval.args).filter(isShort), foot };
  if (result?.outcome !== 'ok')
    return { head: headLines(heading, approval), fields: planFields(approval.plan, false), foot };
  const denied = deniedAfterVotes(state, call.agent, approval);
  if (!denied) return { ...planParts(headLines('Approved', approval), approval, false), foot };
  const name = `${denied.entry.undo ? 'The undo of ' : ''}${flattened(denied.entry.label, 120)}`;
  const why = withTimes(`${name} was not sent. ${clip(forPeople(mask(denied.reason)), 700)}`);
  return {
    head: [...headLines('Approved, then denied', approval), why],
    fields: planFields(approval.plan, false),
    foot,
  };
}

/** A server chooses its tool's title, so the full name always stands beside it. */
function headLines(heading: string, approval: Approval): Line[] {
  if (approval.kind === 'plan') {
    const { plan } = approval;
    const undos = plan.filter(({ undo }) => undo).length;
    return [
      [
        { strong: heading },
        `: ${plural(plan.length - undos, 'call')}${undos > 0 ? ` and ${plural(undos, 'undo')}` : ''}, together`,
      ],
    ];
  }
  const { tool, title = '', where = '' } = approval;
  const name = oneLine(escapeHidden(title), 80);
  const place = oneLine(where, 200);
  // A sentence says what an extension does, and names no place.
  const label = /\s\S+[.!]$/.test(where.trim()) ? 'Extension' : 'Where';
  return [
    [{ strong: heading }, ': ', { code: tool }, ...(name ? [` · ${name}`] : [])],
    ...(place ? [[`${label}: ${place}`]] : []),
  ];
}

function originLines(call: Call, state: State, { mask }: CardContext): Line[] {
  const { execution } = state.agents[call.agent] ?? {};
  const address = addressOf(call);
  const agent = state.agents[call.agent];
  const recipe = agent && address ? recipeAt(agent, address) : execution?.recipe;
  // A command that names a tool has no file.
  if (call.kind === 'model' || !execution || !recipe || (recipe as ResolvedRecipe).source === '') return [];
  const kind: Span =
    call.kind === 'undo'
      ? { strong: 'Undo of step' }
      : address && isInFinally(address)
        ? { strong: 'Finally, step' }
        : 'Step';
  const what: Span[] =
    address?.step === PLAN
      ? ['All']
      : address
        ? [kind, ' ', { code: flattened(mask(labelOf(execution, address)), 120) }]
        : ['A check'];
  return [
    [
      ...what,
      ' of the recipe ',
      { code: recipe.name },
      recipe.title === recipe.name ? '' : ` · ${oneLine(mask(recipe.title), 80)}`,
    ],
  ];
}

/** Whether the card would name nobody but the requester as having asked. */
function isSoleAsker(state: State): boolean {
  const { requesters, informants = [], via } = mainAgent(state).execution;
  return !via && [...requesters, ...informants].every(({ id }) => id === state.run?.requester.id);
}

/** Everyone who asked for the run, and whose account the call uses. `asker` is one who alone asked, and alone approves. */
function requesterLines(call: Call, approval: Approval, state: State, asker?: string): Line[] {
  const { destination } = approval.kind === 'call' ? approval : {};
  const { requester } = state.run ?? {};
  const { requesters, informants = [], link, recipe, via, onBehalfOf } = mainAgent(state).execution;
  const names = [...requesters.filter(({ id }) => id !== requester?.id), requester].map((person) => person?.name);
  const subagent = state.agents[call.agent]?.title;
  const asked: Span[] = asker ? ['Asked by ', { mention: asker }] : [`Asked by ${clip(names.join(' and '), 200)}`];
  asked.push(throughToken({ via, onBehalfOf }));
  if (link && call.kind === 'model') asked.push(' in ', { link, label: 'this message' });
  else if (recipe && call.kind === 'model') asked.push(', under the recipe ', { code: recipe.name });
  if (subagent) asked.push(`, through the subagent "${flattened(subagent, 80)}"`);
  const others = informants
    .filter(({ id }) => ![...requesters, onBehalfOf].some((one) => one?.id === id))
    .map(({ name }) => name);
  if (others.length > 0) asked.push(`, with values from ${clip(others.join(' and '), 200)}`);
  if (asker) asked.push(', and waits for their own approval');
  return destination?.account?.owner ? [asked, [`Runs on ${requester?.name}'s own account`]] : [asked];
}

function tallyLine(
  requirement: Requirement,
  { votes, needs }: Pick<Approval, 'votes' | 'needs'>,
  requesters: Requesters,
): Line {
  const { by, count, name, words, source } = requirement;
  const who = by
    ? `${clip(by.join(' or '), 150)}${requirement.requester ? '' : ', not the requester'}`
    : 'the requester';
  const given = approvals(requirement, votes, requesters);
  const tally =
    given < count && isMet(requirement, votes, requesters)
      ? `Glass broken, in place of ${count}`
      : `${given} of ${count}`;
  const which = requirement.confirms
    ? 'to confirm'
    : (name ?? (words ?? source).replace(/^a rule asks |\.( .*)?$/g, ''));
  return [{ strong: tally }, ` from ${who}${needs.length > 1 ? ` (${clip(which, 60)})` : ''}`];
}

function voteLine({ by, breakGlass, withoutPreview, forThread }: Vote): Line {
  if (withoutPreview) return [`Approved by ${by.name}, without a preview: ${flattened(withoutPreview, 200)}`];
  if (breakGlass) return [{ strong: `Glass broken by ${by.name}` }, `: ${flattened(breakGlass, 200)}`];
  return [`Approved by ${by.name}${forThread ? ', who also allowed this tool for the rest of the thread' : ''}`];
}

/** Says so when edits have left too few who may approve. Only the platform knows how large its own groups are. */
export function shortageOf(
  requirement: Requirement,
  votes: Vote[],
  requesters: Requesters,
  { members, isGroup }: Pick<CardContext, 'members' | 'isGroup'>,
): string | undefined {
  const named = [...new Set(members(requirement.by ?? []))];
  const left = named.filter((id) => requirement.requester || !requesters.involved.includes(id)).length;
  if (named.length === 0 || named.some(isGroup) || left >= requirement.count || isMet(requirement, votes, requesters))
    return undefined;
  const cause = left < named.length ? ', since those who asked or edited cannot' : '';
  return `Too few are left to approve: it takes ${requirement.count}, and ${left} can${cause}. Deny it, and ask anew.`;
}

const editBlocks = (edits: ToolCall['edits'], { args }: CallApproval): [Line, Block][] =>
  edits
    .slice(-MAX_EDITS)
    .map(({ by, before }, index, shown) => [
      [`Edited by ${by.name}:`],
      { block: describeChanges(before, shown[index + 1]?.before ?? args) },
    ]);

const BUTTONS: Record<CardVerb, Pick<Button, 'label' | 'style'>> = {
  approve: { label: 'Approve', style: 'primary' },
  approveBlind: { label: 'Approve without a preview…' },
  otherValues: { label: 'Use the other values' },
  giveReason: { label: 'Give a reason…' },
  deny: { label: 'Deny', style: 'danger' },
  edit: { label: 'Edit' },
  denyWithReason: { label: 'Deny with reason…' },
  always: { label: 'Allow for this thread' },
  glass: { label: 'Break glass…', style: 'danger' },
  resend: { label: 'Try again' },
};

function buttons(state: State, approval: Approval, session: string): Button[] {
  const target = { session, subject: approval.call, version: approval.revision, tag: approval.hash };
  // `--yes` presses the primary button, and must not settle a doubt about a clean-up.
  const isDoubted = cleanUpOf(state, state.calls[approval.call]) && approval.needs.some(({ confirms }) => confirms);
  return offeredVerbs(state, approval).map((verb) =>
    button(BUTTONS[verb].label, { ...target, verb }, verb === 'approve' && isDoubted ? undefined : BUTTONS[verb].style),
  );
}
