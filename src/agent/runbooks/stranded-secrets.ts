// A secret is stranded when a write has put it in force, and the run ends before the private note that was to hand it over.

import { asReference, referencesIn, type SecretReference } from '../../common/secret-references.ts';
import { isSecretField, type Step, stringsIn } from '../../recipes/index.ts';
import { type Read, readsIn } from '../../recipes/template/reads.ts';
import type { Agent, StepState } from '../../session/agents.ts';
import { changedSteps } from '../../session/changes.ts';
import type { DraftOf, StepAddress } from '../../session/events.ts';
import { effectOf, holdsWrite } from '../../session/execution.ts';
import {
  addressKey,
  bodyOf,
  callersAround,
  everyBegunStep,
  FINALLY,
  inside,
  isInFinally,
  isPast,
  labelOf,
  partOf,
  stepAt,
} from '../../session/step-tree.ts';
import { definitionAt, recipeIn } from './scope.ts';

export interface Placed {
  step: Step;
  address: StepAddress;
}

export interface OwedNote {
  address: StepAddress;
  /** The parts of stranded secrets that its text names. */
  secrets: SecretReference[];
  /** The writes that put those in force. */
  writes: StepAddress[];
}

/** The events by which an ending agent owns up to its stranded secrets. `counts` picks among the writes that stand, or may. */
export function leaveNotes(agent: Agent, counts?: (write: StepState) => boolean): DraftOf<'note_settled'>[] {
  const { execution } = agent;
  const isKnown = ({ address }: OwedNote) =>
    execution.unposted?.some((one) => addressKey(one.address) === addressKey(address));
  return owedNotes(agent, counts)
    .filter((note) => !isKnown(note))
    .map(({ address, secrets: [secret], writes }) => {
      const isSure = writes.some((write) => effectOf(stepAt(execution, write) as StepState) === 'ok');
      const by = labelOf(execution, writes[0] as StepAddress);
      const refusal = `Step "${by}" ${isSure ? 'has' : 'may have'} put the secret from ${secret?.from} in place, and nobody was given it. To hand it over, try the clean-up again.`;
      return { type: 'note_settled', ...address, agent: agent.id, refusal, hasSecret: true, isOwed: true };
    });
}

export function owedNotes(agent: Agent, counts: (write: StepState) => boolean = () => true): OwedNote[] {
  const { execution } = agent;
  if (!execution.recipe || execution.changes.length === 0) return [];
  const notes = placedSteps(agent)
    .filter(({ step }) => step.private)
    .map(({ step, address }) => ({ address, secrets: secretsRead(agent, step.notify, address) }));
  const statusOf = ({ address }: { address: StepAddress }) => stepAt(execution, address)?.status;
  const posted = notes.filter((note) => statusOf(note) === 'done').flatMap(({ secrets }) => secrets);
  const handedOver = [...(execution.handedOver ?? []), ...posted.map(({ id }) => id)];
  const writesOf = ({ id }: SecretReference) =>
    changedSteps(execution)
      .filter(({ step }) => holdsWrite(step) && counts(step))
      .filter(({ step }) => referencesIn([step.call?.input, step.result?.text]).some((one) => one.id === id))
      .map(({ address }) => address);
  // A `finally` that has not run is left to do in any case. One that has may have passed a note over because of the ending.
  const hasEndedEarly = execution.position.at === 'step';
  const isMissed = (note: (typeof notes)[number]) =>
    isInFinally(note.address)
      ? hasEndedEarly && statusOf(note) === 'skipped'
      : !isPast(stepAt(execution, note.address));
  return notes.filter(isMissed).flatMap(({ address, secrets: all }) => {
    const secrets = all.filter((one) => !handedOver.includes(one.id) && writesOf(one).length > 0);
    return secrets.length > 0 ? { address, secrets, writes: secrets.flatMap(writesOf) } : [];
  });
}

/** Every step in the order of a run, once for each iteration that has begun, and once where none has. */
export function placedSteps(agent: Agent): Placed[] {
  const within = (step: Step, address: StepAddress): Placed[] => {
    const { status, block } = stepAt(agent.execution, address) ?? {};
    if (status === 'skipped' || !(step.steps || step.called)) return [{ step, address }];
    const indexes = status === 'done' || block?.iterations.length ? [...(block?.iterations.keys() ?? [])] : [0];
    const inner = indexes.flatMap((index) =>
      bodyOf(step).flatMap((one) => within(one, inside(address, index, one.id))),
    );
    return [{ step, address }, ...inner, ...(step.kind === 'recipe' ? lastOf(address) : [])];
  };
  function lastOf(caller?: StepAddress) {
    const address = partOf(caller, FINALLY);
    return within(definitionAt(agent, address), address);
  }
  return [...recipeIn(agent).steps.flatMap((step) => within(step, { step: step.id })), ...lastOf()];
}

/** The results of secret steps that templates name, also by way of a called recipe's values and outputs. `rest` is read from what they give. */
function secretsRead(
  agent: Agent,
  templates: unknown,
  address: StepAddress,
  rest: Read['keys'] = [],
): SecretReference[] {
  const { execution } = agent;
  const caller = callersAround(execution, address).at(-1);
  const isInSight = (other: StepAddress) =>
    callersAround(execution, other).at(-1)?.step === caller?.step &&
    (other.within ?? []).every(([id, index], depth) => {
      const [own, ownIndex] = address.within?.[depth] ?? [];
      return own !== id || ownIndex === index;
    });

  function readBy({ name, keys: written }: Read): SecretReference[] {
    const keys = [...written, ...rest];
    if (name !== 'steps')
      return caller ? secretsRead(agent, definitionAt(agent, caller).values?.[name], caller, keys) : [];
    const field = keys.findIndex((key, index) => index > 0 && isSecretField(key));
    const [ids, path] = [keys.slice(0, Math.max(field, 0)), keys.slice(field)];
    return [...everyBegunStep(execution)].flatMap(({ step, address: at }) => {
      if (!ids.includes(step.id) || !isInSight(at)) return [];
      const secret = step.result?.isSecret && asReference(step.result.text);
      // A key that is computed leads nowhere, so that no more is ever shown than the note would show.
      if (secret) return { ...secret, path: path.map((key) => key ?? '?') };
      const { outputs } = (step.values && definitionAt(agent, at).called) || {};
      const [, key, ...deeper] = path;
      return secretsRead(agent, key === undefined ? outputs : outputs?.[key], inside(at, 0, ''), deeper);
    });
  }
  return stringsIn(templates).flatMap(({ text }) => (/\{[{%]/.test(text) ? readsIn(text).flatMap(readBy) : []));
}
