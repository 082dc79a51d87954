// What Skein itself parses, on generated input. FUZZ=long runs a hundred times as many cases, and SEED picks others.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readId, writeId } from '../../adapters/discord/custom-ids.ts';
import { createDiscord } from '../../adapters/discord/index.ts';
import { createSlack } from '../../adapters/slack/index.ts';
import { fromMarkdown } from '../../adapters/web/markup.ts';
import { VERBS } from '../../src/approval/press.ts';
import { decodeTarget, encodeTarget } from '../../src/chat/buttons.ts';
import { split } from '../../src/chat/draw/split.ts';
import { InputError } from '../../src/config/errors.ts';
import { createSecrets, MASK } from '../../src/config/secrets/index.ts';
import { glob, match } from '../../src/policy/match.ts';
import { holds, parseArguments, render } from '../../src/recipes/index.ts';
import { parameter } from '../support/scenario.ts';

const runs = { seed: Number(process.env.SEED ?? 1), numRuns: process.env.FUZZ === 'long' ? 30_000 : 300 };
const fuzz = (name, ...property) =>
  test(name, { timeout: runs.numRuns * 200 }, () => fc.assert(fc.property(...property), runs));

/** Text that is dense in `marks`. */
const textOf = (marks, maxLength = 40) =>
  fc
    .array(
      fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...marks) }, fc.string({ unit: 'grapheme', maxLength: 3 })),
      { maxLength, size: 'max' },
    )
    .map((parts) => parts.join(''));

/** The result, or nothing for a refusal in Skein's own words. */
function unlessRefused(work) {
  try {
    return work();
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).not.toMatch(/Cannot read|is not a function|is not iterable|Invalid (array|count)|\[object/);
  }
}

const markdown = textOf(
  [
    ...'*_`~[]()<>|#\\\n\n\n    ',
    '```',
    '```js\n',
    '~~~',
    '- ',
    '1. ',
    '> ',
    '![',
    '](',
    '|a|b|\n|-|-|\n',
    'word',
    '😀',
    'https://a.b/',
    '<@U1>',
    '<!here>',
    '@everyone',
    '<@1>',
  ],
  300,
);

for (const { platform, format } of [createSlack({ botToken: 'x' }), createDiscord({ token: 'x' })]) {
  fuzz(
    `${platform}: the pieces of an answer fit, lose nothing and notify nobody`,
    markdown,
    fc.integer({ min: 150, max: 400 }),
    (text, limit) => {
      const pieces = split(text, { limit, blocks: 45, format });
      expect(pieces.map(({ start, end }) => text.slice(start, end)).join('')).toBe(text);
      for (const piece of pieces) {
        const drawn = format(piece.markdown);
        expect(drawn.length).toBeLessThanOrEqual(limit);
        expect(drawn.isWellFormed()).toBe(true);
        if (platform === 'slack') expect(drawn).not.toMatch(/<@U1>|<!here>/);
      }
    },
  );
}

fuzz(
  'the playground links only to the web and to mail',
  textOf(['[a](', 'javascript:x', 'https://a.b', ')', '<', '>', '![', ' ']),
  (text) => {
    expect(JSON.stringify(fromMarkdown(text))).not.toMatch(/"href":"(?!https?:|mailto:)/i);
  },
);

const recipe = (...parameters) => ({ name: 'go', title: 'Go', description: '', parameters });
const RECIPES = [recipe(parameter('a')), recipe(parameter('a'), parameter('b', 'boolean')), recipe()];
const typed = textOf([...'"\'`\\ \n=—“”', '--', 'a', 'a=', '--b', '__proto__', 'yes']);

fuzz(
  "a command's arguments give values for its parameters, or a refusal",
  fc.constantFrom(...RECIPES),
  typed,
  (one, text) => {
    const values = unlessRefused(() => parseArguments(one, text)) ?? {};
    expect(one.parameters.map(({ key }) => key)).toEqual(expect.arrayContaining(Object.keys(values)));
  },
);

fuzz('a value in quotes comes back as it was', textOf([...'"\'`\\ \n=', '--', 'b=']), (value) => {
  fc.pre(!/[“”„‟‘’‚‛—–\u200b\u2060\ufeff]|(?! )\p{Zs}/u.test(value));
  expect(parseArguments(RECIPES[1], `a="${value.replace(/["\\]/g, '\\$&')}" b=no`)).toEqual({ a: value, b: 'no' });
});

const filters = [
  'unique',
  'sort',
  'sum',
  'join',
  'first',
  'length',
  'int',
  'round',
  'batch(2)',
  'batch(0)',
  'indent(-1)',
  'dictsort',
  'reverse',
  'truncate',
  'urlencode',
  'items',
  'tojson',
  'map("upper")',
];
const expression = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      'text',
      'list',
      'map',
      'nothing',
      'missing',
      '1',
      '-2.5',
      '"a"',
      '[]',
      'none',
      'range(3)',
      'map.constructor',
    ),
    fc
      .tuple(tie('value'), fc.constantFrom(...'+ - * / // % ** ~ == < in and or'.split(' ')), tie('value'))
      .map((parts) => `(${parts.join(' ')})`),
    fc.tuple(tie('value'), fc.constantFrom(...filters)).map((parts) => `(${parts.join(' | ')})`),
    fc.tuple(tie('value'), tie('value')).map(([holder, key]) => `(${holder})[${key}]`),
  ),
})).value;
const CONTEXT = { text: 'a b', list: [2, 'a', null, { a: 1 }], map: { a: [1] }, nothing: null };

fuzz('an expression has a value, and a condition a truth, or they are refused', expression, (source) => {
  expect(unlessRefused(() => render(`{{ ${source} }}`, CONTEXT)) ?? '').not.toMatch(/\[object|function/);
  expect([true, false, undefined]).toContain(unlessRefused(() => holds(source, CONTEXT)));
});

const template = textOf(
  [
    '{{',
    '}}',
    '{%',
    '%}',
    '{#',
    '#}',
    '-',
    ' ',
    '"',
    'text',
    '|',
    '(',
    ')',
    '\\',
    '{% raw %}',
    '{% endraw %}',
    '{% if text %}',
    '{% for a in list %}',
    '{% endif %}',
    '{% endfor %}',
  ],
  15,
);

fuzz('a template is rendered or refused, and a value is never a template', template, (text) => {
  unlessRefused(() => render(text, CONTEXT));
  expect(render('<{{ value }}>', { value: text })).toBe(`<${text}>`);
});

const short = fc.string({ unit: fc.constantFrom(...'ab*.\n'), maxLength: 8 });

fuzz('a glob means what its regular expression does', short, short, (pattern, text) => {
  expect(glob(pattern, text)).toBe(
    new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '[^]*')}$`).test(text),
  );
});

const data = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('a', 'A ', 'a*', 'a;b', '1', 1, 2, true, null),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom('a', 'A', 'b', 'a.b', '', '.', 'not', 'gt', 'present', '__proto__'), tie('value'), {
      maxKeys: 3,
      noNullPrototype: true,
    }),
  ),
})).value;

fuzz("a rule's condition and its opposite are never both sure", data, data, (wanted, value) => {
  const [is, isNot] = [match(wanted, value), match({ not: wanted }, value)];
  expect(['yes no', 'no yes', 'no unsure', 'unsure unsure']).toContain(`${is} ${isNot}`);
});

const secret = textOf([...'"\\/&<+ %é', 'Qz', '7x'], 12).map((text) => `K${text}9Vw3p`);
const encode = fc.constantFrom(String, JSON.stringify, encodeURIComponent, (text) =>
  Buffer.from(text).toString('base64'),
);

fuzz(
  'a secret is masked in any text, at any cut, and masking again changes nothing',
  secret,
  encode,
  typed,
  fc.nat(),
  (value, encoding, around, at) => {
    const { mask, maskSlice } = createSecrets({ X_API_KEY: value });
    const text = `${around} ${encoding(value)} ${around}`;
    expect(mask(text).replace(`"${MASK}"`, MASK)).toBe(`${around} ${MASK} ${around}`.replace(`"${MASK}"`, MASK));
    expect(mask(mask(text))).toBe(mask(text));
    const cut = at % text.length;
    expect((maskSlice(text, 0, cut) + maskSlice(text, cut, text.length)).replace(MASK + MASK, MASK)).toBe(mask(text));
  },
);

const target = fc.record({
  verb: fc.constantFrom(...VERBS),
  session: fc.stringMatching(/^[0-9a-f]{12}$/),
  subject: fc.stringMatching(/^[cr][0-9]{1,9}(\.[0-9]{1,3})?$/),
  version: fc.nat(),
  tag: fc.stringMatching(/^[0-9a-f]{0,16}$/),
});

fuzz("a button's id fits Discord, and comes back as it went", target, (one) => {
  const id = writeId({ kind: 'click', position: 24, button: encodeTarget(one) });
  expect(id.length).toBeLessThanOrEqual(100);
  expect(decodeTarget(readId(id).button)).toEqual(one);
});

fuzz(
  'any other id gives a known verb and a plain subject, or nothing',
  textOf([...'?|:', 'approve', 'click', '1', '__proto__', 'constructor'], 10),
  (id) => {
    const { verb = 'stop', subject = '' } = decodeTarget(id) ?? {};
    expect(VERBS).toContain(verb);
    expect(subject in {}).toBe(false);
  },
);
