import { responsibleFor } from '../../approval/requesters.ts';
import type { ExtensionOf } from '../../config/extension.ts';
import type { Elicitation, ElicitationAnswer, Tool } from '../../extensions/index.ts';
import type { Call } from '../../session/calls.ts';
import { nameOf } from '../../session/calls.ts';
import type { Args, Draft, Question, QuestionAnswer } from '../../session/events.ts';
import type { MoveContext, PermittedCall } from '../context.ts';

/** Asking a multiple-choice question is a frontend tool like any other. */
export const USER_TOOLS: ExtensionOf<'frontend'>['tools'] = [
  {
    name: 'ask',
    description: 'Ask the people in the thread a question, and wait for the answer. Each choice is shown as a button.',
    inputSchema: {
      type: 'object',
      properties: {
        question: { type: 'string', minLength: 1 },
        choices: { type: 'array', items: { type: 'string', minLength: 1 }, maxItems: 20 },
      },
      required: ['question'],
    },
  },
];

const isChoices = (value: unknown): value is string[] =>
  Array.isArray(value) && value.length > 0 && value.every((choice) => typeof choice === 'string' && choice.trim());

/** An argument named `choices` or `options` becomes buttons. */
export function questionOf(tool: Tool, args: Args): Question {
  const key = ['choices', 'options'].find((name) => isChoices(args[name]));
  const choices = key ? (args[key] as string[]) : undefined;
  if (tool.name === 'user__ask') return { text: String(args.question), choices: choices ?? [] };
  return { text: tool.description, args, choices, schema: tool.outputSchema };
}

export const UNANSWERED = 'Nobody answered in time.';

/** The result of a call that is nothing but its question. */
export function answerOf(call: Call, answer: QuestionAnswer): Draft[] {
  const finished = { type: 'call_finished', call: call.id, tool: nameOf(call) } as const;
  const by = call.questions[0]?.by;
  const isDeclined = answer.kind === 'declined';
  if (call.kind === 'offer') return [{ ...finished, outcome: 'ok', text: isDeclined ? 'Left as is' : 'Undo' }];
  if (call.kind === 'ask') {
    const data = answer.kind === 'form' ? answer.values : {};
    return isDeclined
      ? [{ ...finished, outcome: 'denied', by, text: `Cancelled by ${by?.name}.` }]
      : [{ ...finished, outcome: 'ok', text: `${by?.name} went on.`, data }];
  }
  const data = { answered_by: by?.name, ...describe(answer) };
  const reason = isDeclined ? `Declined by ${by?.name}.` : undefined;
  return [{ ...finished, outcome: isDeclined ? 'error' : 'ok', text: JSON.stringify(data), data, reason }];
}

function describe(answer: QuestionAnswer): Args {
  if (answer.kind === 'form') return { status: 'answered', answer: answer.values };
  return 'text' in answer ? { status: 'answered', answer: answer.text } : { status: answer.kind };
}

/** Who may answer a call's questions. Nothing, when anyone with access may. The operator's word comes before a recipe's. */
export function answerers(
  { config, session: { state } }: MoveContext,
  { call, tool }: PermittedCall,
): string[] | undefined {
  const voters = (call.approval ?? call.planned)?.votes.map(({ by }) => by.id) ?? [];
  const named = config.extensions[tool.extension]?.answered_by ?? tool.answeredBy;
  const ids = named?.flatMap((name) => (name === 'requester' ? [...responsibleFor(state), ...voters] : name));
  return ids && [...new Set(ids)];
}

/** Puts a server's question to the thread, while its call waits. */
export async function elicit(
  context: MoveContext,
  permitted: PermittedCall,
  { message, schema, url, waitsMs }: Elicitation,
  signal: AbortSignal,
): Promise<ElicitationAnswer> {
  const { session, clock } = context;
  const { call } = permitted;
  const askedOf = answerers(context, permitted);
  if (askedOf?.length === 0) return { action: 'decline' };
  let index = 0;
  await session.append(() => {
    index = call.questions.length;
    const question = { text: message, schema, url, fromServer: true, askedOf, expiresAt: clock.now() + waitsMs };
    return [{ type: 'question_asked', call: call.id, question }];
  });
  const answer = await session.until(() => call.questions[index]?.answer, signal).catch(() => undefined);
  if (!answer) {
    await session.append([{ type: 'question_withdrawn', call: call.id, index }]);
    return { action: 'cancel' };
  }
  if (answer.kind === 'declined') return { action: 'decline' };
  return { action: 'accept', content: answer.kind === 'form' ? answer.values : url ? undefined : {} };
}
