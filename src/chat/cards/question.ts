import type { Verb } from '../../approval/press.ts';
import { isMapping } from '../../common/json.ts';
import { clip } from '../../common/text.ts';
import type { Call, ToolCall } from '../../session/calls.ts';
import { awaitsAnswer } from '../../session/calls.ts';
import type { Question, QuestionAnswer } from '../../session/events.ts';
import type { State } from '../../session/state.ts';
import { button } from '../buttons.ts';
import type { Button, Card, Line } from '../port.ts';
import { argumentLines } from './arguments.ts';
import type { CardContext } from './context.ts';
import { mentions, responsiblePeople } from './people.ts';
import { toText } from './text.ts';

const LABEL_CHARS = 70;

/** A frontend tool's call, or a server's question in the middle of one. */
export function questionCard(
  call: ToolCall,
  index: number,
  state: State,
  context: CardContext,
  maxButtons: number,
): Card {
  const { session } = context;
  const question = call.questions[index] as Call['questions'][number];
  const { text, args, url, choices = [], answer, by, fromServer, expiresAt, askedOf } = question;
  const lines: Line[] = [];
  if (args || fromServer)
    lines.push([
      { strong: fromServer ? 'A question from' : 'For a person to do' },
      ': ',
      { code: fromServer ? (call.tool.split('__')[0] as string) : call.tool },
    ]);
  if (text.trim()) lines.push([text]);
  if (url)
    lines.push(['Open this page, and then press Done: ', /^https?:\/\//.test(url) ? { link: url } : { code: url }]);
  if (args) lines.push(...argumentLines(args));
  if (!awaitsAnswer(call, index)) {
    return {
      lines: [
        ...lines,
        answer ? [{ strong: `${by?.name}` }, `: ${answerToText(answer)}`] : ['Withdrawn, with no answer.'],
      ],
    };
  }

  const press = (label: string, verb: Verb, tag = '') =>
    button(label, { verb, session, subject: call.id, version: index, tag });
  const offered = choices
    .slice(0, maxButtons - 2)
    .map((choice, at) => press(clip(choice, LABEL_CHARS), 'choose', `${at}`));
  if (offered.some(({ label }, at) => label !== choices[at]) || offered.length < choices.length) {
    lines.push(...choices.map((choice): Line => [`• ${choice}`]));
  }
  const responsible = responsiblePeople(state, context);
  lines.push(
    askedOf
      ? ['Waiting for', ...mentions(context.members(askedOf))]
      : ['Anyone with access can answer', ...(responsible.length > 0 ? [',', ...mentions(responsible)] : [])],
  );
  if (expiresAt) lines.push(['Expires ', { time: expiresAt }]);
  const others = waysToAnswer(question).map(([label, verb]): Button => press(label, verb));
  return { lines, blocking: true, buttons: [...offered, ...others, press('Decline', 'decline')] };
}

/** Besides a choice, and declining. */
function waysToAnswer({ schema, choices, fromServer }: Question): [string, Verb][] {
  if (isMapping(schema?.properties) && Object.keys(schema.properties).length > 0) return [['Answer…', 'answer']];
  if (fromServer) return [['Done', 'done']];
  const reply: [string, Verb] = ['Reply…', 'reply'];
  return choices ? [reply] : [['Done', 'done'], reply];
}

function answerToText(answer: QuestionAnswer): string {
  if (answer.kind === 'form')
    return Object.keys(answer.values).length > 0 ? toText(argumentLines(answer.values)) : 'sent an empty form';
  return 'text' in answer ? clip(answer.text, 500) : answer.kind;
}
