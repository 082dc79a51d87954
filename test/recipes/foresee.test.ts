// What can be known to fail is refused when a recipe is read, or else when it gets its values.
import { expect, test } from 'vitest';
import { resolveRecipe } from '../../src/recipes/index.ts';
import { parameter, recipeOf, UNTRUSTED, yamlOf } from './support.ts';

const call = (id, more = {}) => ({ id, tool: 'ops__job', ...more });
const reading = (expression, more = {}) => call('reader', { args: { a: `{{ ${expression} }}` }, ...more });
const undoing = (expression) => call('reader', { undo: { tool: 'ops__job', args: { a: `{{ ${expression} }}` } } });
const PARAMETERS = [
  parameter('text', { default: 'x' }),
  parameter('day', { input_type: 'date', default: '2027-01-01' }),
  parameter('count', { input_type: 'number', default: '5' }),
  parameter('flag', { input_type: 'boolean', default: 'false' }),
];
const EARLIER = [
  call('one'),
  call('drain-node'),
  call('v-2'),
  call('each', { for_each: ['a'] }),
  { id: 'loop', for_each: ['a'], steps: [call('inner'), call('in-loop')] },
  { id: 'block', steps: [call('beside')] },
  { id: 'form', ask: 'Which?', parameters: [{ key: 'host' }] },
];

/** `step` stands between the earlier steps and one called `later`. */
const recipeWith = (step, more = {}) =>
  recipeOf({ parameters: PARAMETERS, steps: [...EARLIER, step, call('later')], ...more });
const start = (step, values = {}) => resolveRecipe(recipeWith(step), values, UNTRUSTED);

test.each([
  [reading('steps.drain-node.text'), 'read as a subtraction. Write steps["drain-node"]'],
  [reading('steps.drain-node.text | default("")'), 'subtraction'],
  [reading('steps.v-2.text'), 'subtraction'],
  [reading('steps.loop.items[0].in-loop.text'), 'Write steps.loop.items[0]["in-loop"]'],
  [reading('steps.later.text'), 'has not run yet'],
  [reading('steps["later"].text'), 'has not run yet'],
  [reading('steps.onee.text'), 'there is no step "onee". Did you mean "one"?'],
  [reading('steps.reader.text'), 'has not ended'],
  [reading('steps.inner.text'), 'is inside the loop "loop"'],
  [reading('steps.one.output'), 'steps.one has no "output". Use ok, text, stdout, stderr, status, headers, data.'],
  [reading('steps.one.items'), 'A loop has items'],
  [reading('steps.one.text.id'), 'fromjson'],
  [reading('steps.each.data.id'), 'A loop has items'],
  [reading('steps.each.items.data'), 'is a list'],
  [reading('steps.each.items[0].each'), 'has no "each"'],
  [reading('steps.loop.by_item[text].text'), 'has no "text"'],
  [reading('steps.form.data.hots'), 'has no "hots"'],
  [reading('requester.phone'), 'Use id, name, email.'],
  [reading('steps.one.data[txet]'), '"txet" is undefined'],
  [reading('steps.one.data | default(nope)'), '"nope" is undefined'],
  [reading('item'), '"item" is undefined'],
  [reading('ending'), '"ending" is undefined'],
  [reading('steps.one.text | nope'), 'unknown filter'],
  [reading('steps.one.data | map("nope")'), 'unknown filter'],
  [reading('steps.one.data | selectattr("a", "nope")'), 'unknown test'],
  [reading('steps.one.text is nope'), 'unknown test'],
  [reading('steps.nope.text', { if: 'steps.one.ok' }), 'no step "nope"'],
  [reading('steps.nope.text', { if: 'steps.one.data.n is defined' }), 'no step "nope"'],
  [reading('steps.reader.items[0]', { for_each: ['a'] }), 'has not ended'],
  [reading('item.regoin', { for_each: [{ region: 'eu' }] }), 'Did you mean "region"?'],
  [{ id: 'own', for_each: ['a'], steps: [reading('steps.own.items')] }, '"own" has not ended'],
  [call('own', { for_each: ['a'], assert: 'steps.own.items | length' }), 'once it has ended'],
  [call('own', { for_each: 'steps.own.items' }), 'has not ended'],
  [call('own', { for_each: ['a'], title: '{{ item }}' }), '"item" is undefined'],
  [call('own', { for_each: 'steps.one.text' }), 'this is text, not a list'],
  [call('own', { for_each: 'text' }), 'split'],
  [call('own', { for_each: 'steps.each' }), 'not a list'],
  [call('own', { for_each: 'steps.one.data | join(",")' }), 'does not give a list'],
  [call('own', { for_each: 'range(1001)' }), 'over the limit'],
  [call('own', { if: 'steps.later.ok' }), 'has not run yet'],
  [call('own', { until: 'steps.own.ok and steps.later.ok' }), 'has not run yet'],
  [{ id: 'own', assert: 'steps.own.ok' }, 'has not ended'],
  [{ ask: 'Go on with {{ steps.later.text }}?' }, 'has not run yet'],
  [undoing('steps.later.text'), 'undo.args.a: the step "later" has not run yet'],
  [{ wait: '{{ day }}' }, 'cannot wait for a date'],
  [{ wait: '{{ now }}' }, 'cannot wait for a time'],
  [{ wait: '{{ count }}' }, 'cannot wait for a number'],
  [{ wait: '{{ "soon" }}' }, 'cannot wait for "soon"'],
  [{ wait: '2027-01-01' }, 'must be a time'],
  [call('own', { until: 'true', every: '{{ text }}' }), 'must be a time'],
])('%j is refused when it is read', (step, message) => {
  expect(() => recipeWith(step)).toThrow(message);
});

test.each([
  [{ finally: [reading('steps.inner.text', { id: 'last' })] }, 'inside the loop'],
  [{ finally: [reading('steps.end.text', { id: 'last' }), call('end')] }, 'has not run yet'],
  [{ prompt: '{{ steps.drain-node.text }}' }, 'subtraction'],
  [{ prompt: '{{ steps.last.text }}', finally: [call('last')] }, 'has not run yet'],
])('so is %j', (more, message) => {
  expect(() => recipeWith(call('reader'), more)).toThrow(message);
});

test.each([
  [{ wait: '{{ text }}' }, { text: '5m' }, { text: '2027-01-01' }, 'cannot wait for "2027-01-01"'],
  [{ wait: '{{ count }}s' }, {}, { count: '-1' }, 'cannot wait for "-1s"'],
  [{ for_each: 'text | split(",")', steps: [{ wait: '{{ item }}' }] }, { text: '1m,2m' }, { text: '1m,x' }, '"x"'],
  [call('own', { for_each: 'text | fromjson' }), { text: '[1]' }, { text: '{}' }, 'not a list'],
  [{ ask: '{{ steps.one.text }} {{ text | fromjson }}' }, { text: '1' }, {}, 'not JSON'],
  [undoing('text | fromjson'), { text: '1' }, {}, 'not JSON'],
  [reading('steps.later.text', { if: 'flag' }), {}, { flag: 'true' }, 'has not run yet'],
  [reading('steps.later.text if flag else 1'), {}, { flag: 'true' }, 'steps.later'],
])('%j starts with %j, and not with %j', (step, good, bad, message) => {
  start(step, good);
  expect(() => start(step, bad)).toThrow(message);
});

test.each([
  reading('steps["drain-node"].text'),
  reading('steps.one.data.a.b[0] - steps.one.data.c'),
  reading('steps.later.text | default("")'),
  reading('(steps.later.text) | d("")'),
  reading('nope is defined'),
  reading('steps.one.data is not none and steps.one.data is divisibleby(2) and steps.one.data is string'),
  reading('steps.later.text if steps.later is defined else 1'),
  reading('steps.one.ok or steps.later.ok'),
  reading('steps.later.text', { if: 'steps.later is defined' }),
  reading('steps.later.text', { if: 'steps.one.ok and "later" in steps' }),
  reading('nope', { if: 'steps.one.ok and nope | default(false)' }),
  reading('nope', { if: 'steps.one.ok and flag' }),
  reading('nope', { for_each: [] }),
  reading('item.a', { for_each: [{ a: 1 }, {}], if: 'item.a is defined' }),
  reading('steps.beside.text ~ steps.block.ok ~ steps.form.data.host ~ steps.each.text ~ steps.each.data'),
  reading('steps.loop.items[-1].inner.data.x ~ steps.loop.by_item.a.inner.text ~ steps.each.items[1:][0].ok'),
  reading('steps.one.text[0] ~ steps.one.text.length ~ steps.each.items.length ~ now[:10] ~ requester.name'),
  reading('steps[steps.one.text].text ~ (steps | tojson) ~ { a: True }.a ~ range(2)'),
  call('own', { args: { a: '{% for s in steps.each.items %}{{ s.text }}{{ loop.index }}{% endfor %}' } }),
  call('own', { args: { a: '{% set now = { a: 1 } %}{{ now.a }} {% raw %}{{ steps.nope }}{% endraw %} {{.State}}' } }),
  call('own', { for_each: 'steps.each.items', until: 'steps.own.data.up', assert: 'steps.own.ok and item.ok' }),
  call('own', { for_each: ['{{ steps.one.text }}'], args: { a: '{{ item.length }}' } }),
  call('own', { show: '{{ steps.later.text }}', description: '{{ steps.later.text }}' }),
  { id: 'own', ask: 'Sure?', parameters: [{ key: 'word' }], assert: 'steps.own.data.word == "yes"' },
  undoing('steps.reader.data.id'),
  { wait: '{{ steps.one.text }}' },
  { wait: '{{ steps.one.data.seconds }}s' },
])('%j works, and is not refused', (step) => {
  start(step);
});

test('a default that would be refused draws a warning', () => {
  expect(recipeWith({ wait: '{{ text }}' }).warnings.join()).toContain('a run is refused: cannot wait for "x"');
});

test('finally reads any step outside a loop, and the ending', () => {
  const last = reading('steps.later.data.id ~ ending', { id: 'last' });
  resolveRecipe(recipeWith(call('reader'), { finally: [last] }), {}, UNTRUSTED);
});

test('a sub-recipe is tried with the values that its step will give it', () => {
  const child = yamlOf({ parameters: [parameter('pause')], steps: [{ wait: '{{ pause }}' }] });
  const loadWith = (args, values = {}) => {
    const steps = [call('one'), { id: 'sub', tool: 'summon__delegate', args: { source: 'child', ...args } }];
    const sub_recipes = [{ name: 'child', path: 'child.yaml', values }];
    return () => recipeOf({ parameters: PARAMETERS, steps, sub_recipes }, { 'child.yaml': child });
  };
  const startWith = (args, values = {}) => {
    const recipe = loadWith(args, values)();
    return () => resolveRecipe(recipe, {}, UNTRUSTED);
  };
  expect(loadWith({ parameters: { pause: 'soon' } })).toThrow(/demo.yaml:\d+: steps\[1\]: in child, .* "soon"/);
  expect(startWith({ parameters: { pause: '{{ day }}' } })).toThrow('in child, steps[0].wait: cannot wait for "2027');
  expect(startWith({ parameters: { pause: '5m' } }, { pause: '{{ text }}' })).toThrow('cannot wait for "x"');
  expect(loadWith({})).toThrow('pause: is missing');
  expect(loadWith({ source: 'chlid' })).toThrow('no sub-recipe "chlid"');
  startWith({ parameters: { pause: '{{ count }}m' } })();
  startWith({ parameters: { pause: '{{ steps.one.text }}' } })();
});

test('loops of a million iterations are not all tried', () => {
  const inner = { for_each: 'range(1000)', as: 'inner', steps: [reading('item + inner')] };
  const began = performance.now();
  start({ for_each: 'range(1000)', steps: [inner] });
  expect(performance.now() - began).toBeLessThan(5000);
});
