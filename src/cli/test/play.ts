// Runs one case through the real gate and execution. People answer at once, and the clock jumps to whatever is next.

import { randomUUID } from 'node:crypto';
import { type App, assemble } from '../../app/assemble.ts';
import type { Input } from '../../chat/interpret/input.ts';
import { sealTyped } from '../../chat/typed-secrets.ts';
import { systemClock } from '../../common/clock.ts';
import { createManualClock } from '../../common/manual-clock.ts';
import { parseTime } from '../../config/duration.ts';
import { platformOf } from '../../config/ids.ts';
import type { Config } from '../../config/load.ts';
import type { ConfiguredExtension } from '../../config/schema.ts';
import { isSecretParameter, recipesWithin } from '../../recipes/index.ts';
import type { Call } from '../../session/calls.ts';
import { addressOf, awaitsAnswer, awaitsApproval } from '../../session/calls.ts';
import type { Event } from '../../session/events.ts';
import { stepsAtHand } from '../../session/execution.ts';
import { openCalls, type State } from '../../session/state.ts';
import { allSteps, idsOf } from '../../session/step-tree.ts';
import { nextTimer } from '../../store/inbox.ts';
import { ANSWERER, entriesFor, type Move, REQUESTER, vote } from '../eval/answers.ts';
import { enrol, unseenTerminal, withOwnData } from '../rehearsal.ts';
import { requesterOf } from './cases.ts';
import type { TestCase } from './schema.ts';
import { createStandIn, namedTools, withScriptedLists } from './stand-ins.ts';

/** So that a poll of a year, every second, still ends. */
const MAX_ROUNDS = 20_000;
const READER = 'terminal:reader';

/** With no `at` none is on but those that the case names, so that its result does not turn on today's date. */
function freezesFor({ freezes }: Config, { at, during = [] }: TestCase): Config['freezes'] {
  const always = Object.fromEntries(during.map((name) => [name, { from: '1970-01-02', to: '9999-01-01' }]));
  return { ...(at && freezes), ...always };
}

/** The log of the case's run. It has no `run_ended` if it came to wait for ever. */
export const play = (config: Config, one: TestCase): Promise<Event[]> =>
  withOwnData(configFor(config, one), async (own) => {
    const platform = platformOf(requesterOf(one));
    const clock = createManualClock(parseTime(one.at ?? '') ?? systemClock.now());
    const events: Event[] = [];
    let state: State | undefined;
    function onStored(event: Event, after: State) {
      events.push(event);
      state = after;
    }
    const app = await assemble(own, [unseenTerminal(own, platform)], {
      logLevel: 'error',
      clock,
      onStored,
      standIn: createStandIn(one, own, () => pressStop()),
    });
    const where = { channel: one.channel?.slice(platform.length + 1) ?? 'local', thread: 'test' };
    const idOf = (user: string) => (user === REQUESTER ? requesterOf(one) : user.replace('terminal', platform));
    const submit = (input: Input) => app.runtime.submit({ platform, ...where, private: true }, randomUUID(), input);
    const pressStop = (): Promise<unknown> => submit({ kind: 'word', user: idOf(REQUESTER), word: 'stop' });
    try {
      enrol(own, idOf(REQUESTER), one.groups);
      // A private note needs a reader on the case's platform.
      const notes = [one.recipe, ...recipesWithin(one.recipe)].flatMap((recipe) => allSteps(recipe));
      enrol(
        own,
        idOf(READER),
        notes.flatMap(({ to = [] }) => to),
      );
      const secretKeys = one.recipe.parameters.filter(isSecretParameter).map(({ key }) => key);
      const id = (await submit({
        kind: 'resolved',
        from: { id: idOf(REQUESTER), name: 'requester' },
        recipe: withScriptedLists(one.recipe, one),
        sealed: sealTyped(app.cipher, one.values, secretKeys).sealed,
        sources: one.after?.map((name) => ({ name })),
      })) as string;
      const answered = new Set<string>();
      let { stop } = one;
      for (let round = 0; round < MAX_ROUNDS; round++) {
        await settle(app, platform, id);
        if (!state?.run || one.call) break;
        if (stop && isAt(state, stop)) {
          stop = undefined;
          await pressStop();
          continue;
        }
        const waiting = openCalls(state).find((call) => !answered.has(`${call.id} ${call.approval?.revision}`));
        if (waiting) answered.add(`${waiting.id} ${waiting.approval?.revision}`);
        for (const { groups, target, user, ...move } of waiting ? movesFor(waiting, state, one) : []) {
          enrol(own, idOf(user), groups);
          await submit({ kind: 'press', ...move, user: idOf(user), where, target: { ...target, session: '' } });
        }
        const next = waiting ? clock.now() : await nextTimer(app.database, id);
        if (next === undefined) break;
        clock.advance(next - clock.now());
      }
      return app.secrets.maskData(events);
    } finally {
      await app.close(0);
    }
  });

/** Whether the run, or one of its subagents, has got to this step or into it. */
const isAt = ({ agents }: State, id: string): boolean =>
  Object.values(agents)
    .flatMap(({ execution }) => stepsAtHand(execution))
    .some((one) => 'address' in one && idsOf(one.address).includes(id));

async function settle({ runtime }: App, platform: string, thread: string) {
  runtime.serve(platform);
  await runtime.idle(thread);
}

/** `access` holds only for a user or a channel that the case names. An extension that it names need not be configured. */
function configFor(config: Config, one: TestCase): Config {
  const named = [
    ...(one.call ? [one.call.tool] : namedTools(one, config).all),
    ...Object.keys(one.results),
    ...one.read_only,
  ];
  const added = named
    .flatMap((tool) => /^(.+?)__/.exec(tool)?.[1] ?? [])
    .filter((key) => !['summon', 'user', 'results', 'platform'].includes(key));
  const placeholder = (name: string): ConfiguredExtension => ({
    type: 'builtin',
    name,
    enabled: true,
    available_tools: [],
    trust_read_only: true,
  });
  const { allow, channels } = config.access;
  return {
    ...config,
    ...{ model: undefined, fallback_model: undefined, workspaces: {} },
    freezes: freezesFor(config, one),
    access: { ...config.access, allow: one.user && allow, channels: one.channel && channels } as Config['access'],
    extensions: {
      ...Object.fromEntries(added.map((key) => [key, placeholder(key)])),
      ...withScriptedLists(config.extensions, one),
    },
  };
}

/** A card is approved, and an ask is continued, unless the case says otherwise. */
function movesFor(call: Call, state: State, { votes, answers, undo }: TestCase): Move[] {
  if (awaitsApproval(call)) {
    const all = [...votes, { tool: '*', when: {}, answer: 'approve' } as const];
    if (entriesFor(call.approval, all).some((entry) => entry?.answer === 'expire')) return [];
    return vote(call.approval, state, {
      approvals: all.flatMap(({ answer, ...rest }) => (answer === 'expire' ? [] : { ...rest, answer })),
    }).moves;
  }
  const answer =
    call.kind === 'offer'
      ? undo
        ? 'continue'
        : 'cancel'
      : (new Map(Object.entries(answers)).get(addressOf(call)?.step ?? '') ?? 'continue');
  if (!awaitsAnswer(call, 0) || answer === 'expire') return [];
  const { askedOf, schema } = call.questions[0] ?? {};
  const defaults = Object.entries(schema?.properties ?? {}).map(([key, property]) => [key, property.default]);
  const args = schema && { ...Object.fromEntries(defaults), ...(typeof answer === 'object' && answer) };
  const verb = answer === 'cancel' ? 'decline' : args ? 'answer' : 'done';
  return [
    {
      user: askedOf ? ANSWERER : REQUESTER,
      groups: askedOf,
      target: { verb, subject: call.id, version: 0, tag: '' },
      args,
    },
  ];
}
