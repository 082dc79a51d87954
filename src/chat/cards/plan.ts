import { formatDuration } from '../../config/duration.ts';
import type { PlannedCall, PlannedWait, Tries } from '../../session/events.ts';
import type { Block, Line, Span } from '../port.ts';
import { type ArgumentField, argumentFields, isShort } from './arguments.ts';
import { previewBlocks } from './preview.ts';
import { flattened, oneLine } from './text.ts';

/** A numbered line for each call of a plan, and under its number, its preview and its long arguments. */
export function planParts(plan: PlannedCall[]): { fields: ArgumentField[]; blocks: [Line, Block][] } {
  const ordered = [...plan.filter(({ undo }) => !undo), ...plan.filter(({ undo }) => undo)];
  const parts = ordered.map(({ label, undo, tool, where, args, preview, tries }, index) => {
    const number = `${index + 1}. `;
    const all = argumentFields(args);
    const values = all.filter(isShort).flatMap(({ lines: [line] }, at) => [at > 0 ? ', ' : ' ', ...(line as Span[])]);
    const name = `${number}${undo ? 'Only to undo ' : ''}${flattened(label, 120)}${where ? `, at ${oneLine(where, 60)}` : ''}: `;
    const long = [
      ...previewBlocks({ preview }),
      ...all.filter((one) => !isShort(one)).map(({ lines }) => lines as [Line, Block]),
    ];
    return {
      field: {
        label: '',
        depth: 0,
        lines: [[name, { code: tool }, ...values, ...(tries ? [` · ${triesInWords(tries)}`] : [])]],
      } satisfies ArgumentField,
      blocks: long.map(([head, block]): [Line, Block] => [[number, ...(head as Span[])], block]),
    };
  });
  return { fields: parts.map(({ field }) => field), blocks: parts.flatMap(({ blocks }) => blocks) };
}

export const triesInWords = ({ count, everyMs }: Tries): string =>
  `up to ${count} tries, ${formatDuration(everyMs)} apart`;

const MAX_WAITS = 5;

/** When its calls will be made. */
export function waitLines(waits: PlannedWait[] = []): Line[] {
  const lines = waits.slice(0, MAX_WAITS).map((wait): Line => {
    const name = flattened(wait.label, 80);
    const named = /^(step|finally|.*_)\d+$/.test(name) ? '' : ` (${name})`;
    if ('length' in wait)
      return [{ strong: `It waits ${wait.length}` }, `${wait.times > 1 ? `, ${wait.times} times` : ''}${named}.`];
    const { from, until } = wait.window;
    return [
      { strong: 'It waits until ' },
      { time: from },
      `${named}, and writes nothing if it cannot begin by `,
      { time: until },
      '.',
    ];
  });
  return waits.length > MAX_WAITS ? [...lines, [`It has ${waits.length - MAX_WAITS} more waits.`]] : lines;
}
