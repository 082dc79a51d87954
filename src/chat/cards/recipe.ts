import { recipeOf } from '../../agent/context.ts';
import { clip } from '../../common/text.ts';
import { parseJson } from '../../extensions/index.ts';
import { isCommandRecipe } from '../../recipes/custom/tool-recipe.ts';
import type { Agent } from '../../session/agents.ts';
import type { DraftOf, EventOf, Headline } from '../../session/events.ts';
import type { State } from '../../session/state.ts';
import { button } from '../buttons.ts';
import type { Card, Line, Span } from '../port.ts';
import { outline } from './output.ts';
import { throughToken } from './people.ts';
import { escapeHidden, forPeople, plural, say, showJson } from './text.ts';

const MAX_ACTIVITIES = 10;
/** The text may be only an excerpt, so its start must tell. `[WARN]` is no JSON. */
const JSON_START = /^\s*(\{\s*["}]|\[\s*([[{"\]]|(-?[\d.]+|true|false|null)\s*(,|\]\s*$)))/;

/** What ran, for whom, with which values and under which hash. */
export function recipeCard(request: DraftOf<'recipe_requested'>, isQueued = false): Card {
  return firstCard(request.headline, runLines(request, isQueued));
}

/** The first message of a webhook's thread. Later posts replace its headline. */
export const firstCard = (headline: Headline | undefined, run: Line[]): Card => ({
  lines: [...(headline ? headlineLines(headline) : []), ...run],
});

export function runLines(
  { from, recipe, warning, trigger, headline, via, onBehalfOf, reason }: DraftOf<'recipe_requested'>,
  isQueued = false,
): Line[] {
  const { name, title, hash, values } = recipe;
  const token = throughToken({ via, onBehalfOf });
  // A command that names a tool has no file for a name and a hash to stand for.
  const who: Span[] = isCommandRecipe(recipe)
    ? [` · ${isQueued ? 'queued' : 'run'} by ${from.name}${token}`]
    : [` · ${from.name} ${isQueued ? 'queued' : 'ran'} `, { code: name }, `${token} · ${hash.slice(0, 12)}`];
  const lines: Line[] = [[{ strong: title }, ...who]];
  // A body is no reading for people, and a headline says what there is to say.
  const isBody = (value: string) => trigger?.id.startsWith('webhook:') && JSON_START.test(value);
  const given = Object.entries(headline ? {} : values).map(
    ([key, value]) => `${key} = ${isBody(value) ? `JSON, ${value.length} characters` : clip(showJson(value), 200)}`,
  );
  if (given.length > 0) lines.push({ block: given.join('\n') });
  if (reason) lines.push([`Reason: ${escapeHidden(reason)}`]);
  if (trigger && from.id !== trigger.id) lines.push([`Started by the schedule ${trigger.name}.`]);
  if (trigger?.late) lines.push(['Late: this was due ', { time: trigger.late }]);
  if (isQueued) lines.push(['It starts when what came before it in this thread has ended.']);
  if (warning) lines.push([warning]);
  return lines;
}

function headlineLines({ title, summary, links }: Headline): Line[] {
  const spans = links.flatMap((link) => [' · ', link]).slice(1);
  return [
    [{ strong: escapeHidden(title) }],
    ...(summary ? [[escapeHidden(summary)]] : []),
    ...(spans.length > 0 ? [spans] : []),
  ];
}

export function stepCard({ status, problem, shown }: EventOf<'step_ended'>, step: string): Card | undefined {
  const text = forPeople(shown?.text ?? '');
  const data = shown?.data;
  if (!text.trim()) return undefined;
  const title = { strong: status === 'done' && problem !== undefined ? `${step} failed, and the run goes on` : step };
  const isJson =
    typeof data === 'object' &&
    data !== null &&
    JSON_START.test(text) &&
    (parseJson(text) !== undefined || text.includes(' characters are left out here'));
  if (isJson) return { lines: [[title], ...outline(data)] };
  return text.trim().includes('\n') ? { lines: [[title], { block: text }] } : say(title, `: ${text}`);
}

/** The recipe's opening text, and its activities as buttons. */
export function openingCard(agent: Agent, { instructions }: EventOf<'prompted'>, session: string): Card | undefined {
  const { opening, activities = [], hash = '' } = recipeOf(agent) ?? {};
  const target = { verb: 'activity', session, tag: hash.slice(0, 12) } as const;
  const buttons = activities
    .slice(0, MAX_ACTIVITIES)
    .map((activity, version) => button(clip(activity, 70), { ...target, version }));
  const invitation =
    instructions && agent.execution.position.at !== 'think'
      ? 'Ready. Reply here to begin.'
      : buttons.length > 0 && 'You could ask:';
  const text = opening || invitation;
  return text ? { ...say(text), buttons } : undefined;
}

export function attemptCard({ execution: { attempt } }: Agent, { reason }: EventOf<'attempt_repeated'>): Card {
  return { lines: [[`A check failed, so this is attempt ${attempt}.`], { block: forPeople(reason) }] };
}

/** One card for all the later posts to the webhook that started the recipe. */
export function updateCard(
  { text, closed, at, problem, headline }: EventOf<'trigger_updated'>,
  { updates }: State,
): Card {
  const title = `${closed ? 'Closed after ' : ''}${plural(updates, 'update')}`;
  const { lines } = say(
    { strong: title },
    ', the last ',
    { time: at },
    text.trim() ? `: ${text}` : '',
    ...(problem ? [`\nIt could not be read in full. ${problem}`] : []),
  );
  return { lines: [...lines, ...(headline ? headlineLines(headline) : [])] };
}
