import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { effectiveRecipe, renderText, resolveRecipe } from '../../src/recipes/index.ts';
import { render } from '../../src/recipes/template/render.ts';
import { HEAD, parameter, promptOf, recipeOf, UNTRUSTED } from './support.ts';

describe('a value is data', () => {
  const source = `${HEAD}parameters:
- {key: a, input_type: string, requirement: required, description: d}
extensions: [{type: builtin, name: developer}]
instructions: "say {{ a }}"
prompt: |
  <{{ a }}>
steps: [{id: s, tool: x__y, args: {whole: "{{ a }}", part: "={{ a }}"}}]
`;

  test.each(['a"b', 'two\nlines', '{{ 7*7 }}', 'x\nextensions: []', '{% include "demo.yaml" %}', '$& \\n #}'])(
    'row 20: %j reaches the prompt unchanged, and the rest is as written',
    (a) => {
      const resolved = resolveRecipe(recipeOf(source), { a }, UNTRUSTED);
      expect(renderText(resolved, { steps: {} })).toEqual({ instructions: `say ${a}`, prompt: `<${a}>\n` });
      expect(effectiveRecipe(resolved)).toMatchObject({
        extensions: [{ type: 'builtin', name: 'developer' }],
        steps: [{ args: { whole: a, part: `=${a}` } }],
      });
    },
  );

  test('whatever it holds', () => {
    const recipe = recipeOf(source);
    const text = fc.string({
      unit: fc.constantFrom('{{', '}}', '{%', '%}', '{#', 'a', '"', "'", '\n', ': ', '\\', 'é'),
    });
    fc.assert(
      fc.property(text, (tail) => {
        const resolved = resolveRecipe(recipe, { a: `x${tail}` }, UNTRUSTED);
        expect(renderText(resolved, { steps: {} }).prompt).toBe(`<x${tail}>\n`);
      }),
    );
  });
});

const parameters = [
  parameter('word', { default: 'hello world' }),
  parameter('off', { input_type: 'boolean', default: false }),
  parameter('price', { input_type: 'number', default: '1.50' }),
  parameter('unset', { requirement: 'optional' }),
];

test.each([
  ['{{.State}} {{ two words }} {{}} {{ $x }} {{#each}} {{', '{{.State}} {{ two words }} {{}} {{ $x }} {{#each}} {{'],
  ['${#a[@]} ${b#} {"a": {"b": {{ price }}}}', '${#a[@]} ${b#} {"a": {"b": 1.50}}'],
  ['a{# note #}b', 'ab'],
  ['{{ word[:4] }} {{ word[-5:] }} {{ "a[1:2]" }} b[1:2]', 'hell world a[1:2] b[1:2]'],
  ['{% raw %}${{ secrets.X }} "\\n" {% if %}{% endraw %}', '${{ secrets.X }} "\\n" {% if %}'],
  ['a {%- raw -%} {{ b }} {%- endraw -%} c', 'a{{ b }}c'],
  ['a\n  {%- if word -%}\n b{% endif %}', 'ab'],
  ['{{ "y" if off else "n" }} {{ off == "false" }} {{ off == False }} {{ off | upper }}', 'n true true FALSE'],
  [
    '{{ price }} {{ price + 1 }} {{ price == "1.50" }} {{ price == 1.5 }} {{ 1 < price < 2 }}',
    '1.50 2.5 true true true',
  ],
  [
    '<{{ unset }}> {{ unset | default("d") }} {{ unset or "o" }} {{ unset is defined }} {{ unset == "" }}',
    '<> d o false true',
  ],
  [
    '{{ not word == "x" }} {{ "lo w" in word }} {{ 2 not in (1, 2) }} {{ [] or "empty" }} {{ 0 and 1 }}',
    'true true false empty 0',
  ],
  ['{{ word | title }} {{ word | replace("o", "$&") }} {{ word | length }}', 'Hello World hell$& w$&rld 11'],
  ['{{ word | split | reverse | join("-") }} {{ [3, 10, 3] | unique | sort | last }}', 'world-hello 10'],
  [
    '{{ {"a": [1]} }} {{ "x" ~ {"a": 1} }} {{ [{"a": 1}] | join }} {{ word | tojson }}',
    '{"a":[1]} x{"a":1} {"a":1} "hello world"',
  ],
  ['{{ [{"n": 1}, {"n": 2}] | selectattr("n", "gt", 1) | map(attribute="n") | sum }}', '2'],
  [
    '{% for i in range(2) %}{{ loop.index }}:{{ i }} {% endfor %}{% for k, v in {"a": 1} %}{{ k }}{{ v }}{% endfor %}',
    '1:0 2:1 a1',
  ],
  ['{% set x = word[0] %}{% set y %}{{ x }}!{% endset %}{% filter upper %}{{ y }}{% endfilter %}', 'H!'],
])('%s', (prompt, expected) => {
  expect(promptOf({ prompt, parameters })).toBe(expected);
});

test.each([
  ['{{ wrod }}', /demo.yaml:3: prompt: "wrod" is undefined. Did you mean "word"/],
  ['{% if nope %}x{% endif %}', /"nope" is undefined/],
  ['{{ word | uper }}', /unknown filter "uper". Did you mean "upper"/],
  ['{{ word.upper() }}', /word.upper\(\) cannot be called. Use a filter/],
  ['{{ word.constructor }}', /"word.constructor" is undefined/],
  ['{% if word %}x', /prompt: not a valid template: .* Close each tag/],
  ['{% include word %}', /fixed file name/],
  ['{{ word * 2 }}', /not a number/],
  ['{{ range(1000000) }}', /over the limit/],
])('%s is refused', (prompt, message) => {
  expect(() => promptOf({ prompt, parameters })).toThrow(message);
});

describe('extends and include', () => {
  const base = `${HEAD}prompt: |\n  {% block a %}A{% block b %}B{% endblock %}{% endblock %}\n`;

  test('blocks are overridden through several levels', () => {
    const middle = '{% extends "base.yaml" %}{% block b %}m{{ super() }}{% endblock b %}';
    const child = '{% extends "middle.yaml" %}{% block b %}c{{ super() }}{% endblock %}';
    expect(promptOf(child, {}, { 'base.yaml': base, 'middle.yaml': middle })).toBe('AcmB\n');
    expect(promptOf(base)).toBe('AB\n');
  });

  test.each(['one\ntwo\n', 'one\n  two\n'])('included lines %j stay in their block', (text) => {
    expect(promptOf(`${HEAD}prompt: |\n  {% include "a.md" %}\n  end`, {}, { 'a.md': text })).toBe('one\ntwo\nend\n');
  });

  test('an include is not followed inside raw, and may be optional', () => {
    const prompt = '{% raw %}{% include "a" %}{% endraw %}{% include "b" ignore missing %}';
    expect(promptOf(`${HEAD}prompt: |-\n  ${prompt}`)).toBe('{% include "a" %}');
  });

  test.each([
    ['{% include "gone.md" %}', /demo.yaml:4: .*gone.md: no such file/],
    ['{% include "demo.yaml" %}', /leads back to itself/],
    ['{% include "../x.md" %}', /outside the recipe's folder/],
    ['{% block a %}', /not closed/],
  ])('%s is refused', (tag, message) => {
    expect(() => recipeOf(`${HEAD}prompt: |\n  ${tag}`)).toThrow(message);
  });
});

describe('a long whole number', () => {
  const id = '1917043659912705297';
  test.each([
    ['id // 1', id],
    ['id / 1', id],
    ['id ** 1', id],
    ['id // 10', id.slice(0, -1)],
    ['id | int(0, 10)', id],
    ['id | round(0, "floor")', id],
    ['(id ~ "\\n") | int', id],
    ['(2 * 10 ** 21) | int', '2000000000000000000000'],
    ['[-7 // 2, 7 / 2, 2 ** -1]', '[-4,3.5,0.5]'],
  ])('is exact in %s', (expression, text) => {
    expect(render(`{{ ${expression} }}`, { id })).toBe(text);
  });

  test.each(['id / 2', 'id * 1.5', 'id | int(0, 16)'])('is refused in %s', (expression) => {
    expect(() => render(`{{ ${expression} }}`, { id })).toThrow(`${id} is too long`);
  });
});
