import type { Answers, Choices, ChoicesQuery, Field } from '../../src/chat/port.ts';
import type { Keyboard } from './keyboard.ts';
import { literal } from './screen.ts';

const SHOWN = 20;

export type FetchChoices = (query: Pick<ChoicesQuery, 'key' | 'values' | 'search' | 'limit'>) => Promise<Choices>;

/** `known` are the form's other answers. Without `fetchChoices` a live field is plain text. */
export type Fill = (fields: Field[], fetchChoices?: FetchChoices, known?: Answers) => Promise<Answers | undefined>;

/** `fill`, with a live field's list printed above its prompt. What is typed there and is no choice searches the list. */
export function withLiveFields(fill: Keyboard['fill'], print: (line: string) => void): Fill {
  function show({ options, total, notice }: Choices) {
    for (const { value, label } of options) print(literal(label === value ? `  ${value}` : `  ${value}: ${label}`));
    if (total > options.length) print(`  … and ${total - options.length} more. Type a part of one to search.`);
    if (notice) print(literal(notice));
  }

  async function choose(field: Field, fetchChoices: FetchChoices, values: Answers) {
    const query = { key: field.key, values, limit: SHOWN };
    let choices = await fetchChoices(query);
    for (;;) {
      show(choices);
      const answers = await fill([field]);
      const typed = answers && Object.values(answers)[0];
      if (typeof typed !== 'string' || choices.state !== 'listed') return answers;
      choices = await fetchChoices({ ...query, search: typed });
      if (choices.state !== 'listed') return answers;
      const { value } = choices.options.find(({ value, label }) => [value, label].includes(typed)) ?? {};
      if (value) return { [field.key]: value };
      if (choices.total === 0) print(literal(`No choice has "${typed}" in it.`));
    }
  }

  return async (fields, fetchChoices, known = {}) => {
    const answers: Answers = {};
    for (const field of fields) {
      const one = await (field.live && fetchChoices
        ? choose(field, fetchChoices, { ...known, ...answers })
        : fill([field]));
      if (!one) return undefined;
      Object.assign(answers, one);
    }
    return answers;
  };
}
