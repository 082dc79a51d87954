import { expect, test } from 'vitest';
import { checkValues, parseArguments, render, resolveRecipe, resolveSubRecipe } from '../../src/recipes/index.ts';
import { parameter, recipeOf, UNTRUSTED, yamlOf } from './support.ts';

const when = (more = {}) => parameter('when', { input_type: 'datetime', ...more });
const timed = (...parameters) => ({ parameters, prompt: parameters.map(({ key }) => `{{ ${key} }}`).join(' ') });

function read(text, timeZone) {
  const { values, errors } = checkValues(recipeOf(timed(when())), { when: text }, { trusted: false, timeZone });
  return values.when ?? errors.when;
}

test.each([
  ['2027-03-01 02:00', 'Europe/Berlin', '2027-03-01T01:00:00Z'],
  ['2027-07-01T2:00', 'Europe/Berlin', '2027-07-01T00:00:00Z'],
  ['2027-03-01 00:00:30', 'Asia/Kathmandu', '2027-02-28T18:15:30Z'],
  ['2027-03-28 01:59', 'Europe/Berlin', '2027-03-28T00:59:00Z'],
  ['2027-03-28 03:00', 'Europe/Berlin', '2027-03-28T01:00:00Z'],
  ['2027-10-31 03:00', 'Europe/Berlin', '2027-10-31T02:00:00Z'],
  ['2027-10-31T02:30+01:00', 'Europe/Berlin', '2027-10-31T01:30:00Z'],
  ['2027-03-01 02:00 utc', 'Asia/Tokyo', '2027-03-01T02:00:00Z'],
  ['2027-03-01T02:00:00.000Z', undefined, '2027-03-01T02:00:00Z'],
  ['2027-03-01 02:00 -0530', undefined, '2027-03-01T07:30:00Z'],
  ['2027-03-01 02:00 america/new_york', 'Asia/Tokyo', '2027-03-01T07:00:00Z'],
])('%s, typed in %s, is %s', (text, zone, value) => expect(read(text, zone)).toBe(value));

test.each([
  ['2027-03-01 02:00', undefined, /has no time zone/],
  ['2027-03-28 02:30', 'Europe/Berlin', /Europe\/Berlin skips .* go forward/],
  ['2027-10-03 02:15 Australia/Lord_Howe', undefined, /skips/],
  ['2027-10-31 02:30', 'Europe/Berlin', /twice .* go back\. Write 2027-10-31T02:30\+02:00 or 2027-10-31T02:30\+01:00/],
  ['2027-11-07 01:30', 'America/New_York', /T01:30-04:00 or 2027-11-07T01:30-05:00/],
  ...[
    '2027-03-01',
    '2027-02-30 02:00',
    '2027-03-01 25:00',
    '2027-03-01 2:00 pm',
    '2027-03-01 02:00 CST',
    'tonight',
    '2027-03-01 02:00 Mars/Olympus',
    '2027-03-01 02:00+25:00',
  ].map((text) => [text, 'UTC', /must be a date and a time/]),
])('%s, typed in %s, is refused', (text, zone, why) => expect(read(text, zone)).toMatch(why));

test('a default needs a zone of its own, and is in UTC whoever asks', () => {
  const recipe = recipeOf(timed(when({ default: '2027-03-01 02:00+01:00' })));
  expect(resolveRecipe(recipe, {}, { trusted: false, timeZone: 'Asia/Tokyo' }).values).toEqual({
    when: '2027-03-01T01:00:00Z',
  });
  expect(() => recipeOf(timed(when({ default: '2027-03-01 02:00' })))).toThrow(/default: has no time zone/);
});

test.each([
  ['2027-03-01 02:00 api', { when: '2027-03-01 02:00', note: 'api' }],
  ['2027-03-01 02:00 UTC', { when: '2027-03-01 02:00 UTC' }],
  ['when=2027-03-01T02:00 +01:00 api', { when: '2027-03-01T02:00 +01:00', note: 'api' }],
  ['--when 2027-03-01 02:00 Europe/Berlin', { when: '2027-03-01 02:00 Europe/Berlin' }],
  ['2027-03-01 2:00 pm', { when: '2027-03-01 2:00 pm' }],
  ['2027-03-01 02:00 PST', { when: '2027-03-01 02:00 PST' }],
  ['"2027-03-01 02:00" UAT', { when: '2027-03-01 02:00', note: 'UAT' }],
])('in the arguments %s, no part of the time goes to another parameter', (text, values) => {
  expect(parseArguments(recipeOf(timed(when(), parameter('note', { default: '' }))), text)).toEqual(values);
});

test('a sub-recipe takes a time in UTC, and refuses one with no zone', () => {
  const parent = recipeOf(
    { sub_recipes: [{ name: 'night', path: 'night.yaml' }] },
    { 'night.yaml': yamlOf(timed(when())) },
  );
  const give = (text) => resolveSubRecipe(resolveRecipe(parent, {}, UNTRUSTED), 'night', { when: text }).values.when;
  expect(give('2027-03-01T02:00+01:00')).toBe('2027-03-01T01:00:00Z');
  expect(() => give('2027-03-01T02:00')).toThrow('when: has no time zone');
});

const AT = { at: '2027-03-28T00:30:05Z' };

test.each([
  ['at | date("%F %T %z")', '2027-03-28 00:30:05 +0000'],
  ['at | date("%a %d %b %Y, %H:%M %Z, 100%%", "America/New_York")', 'Sat 27 Mar 2027, 20:30 America/New_York, 100%'],
  ['at | date("%A %B %m %S %s")', 'Sunday March 03 05 1806193805'],
  ['at | date(timezone="Europe/Berlin")', '2027-03-28T01:30:05+01:00'],
  ['at | date(timezone="Europe/Berlin", plus="1h")', '2027-03-28T03:30:05+02:00'],
  ['at | date(plus="-30m")', '2027-03-28T00:00:05Z'],
  ['1806193805 | date', '2027-03-28T00:30:05Z'],
  ['"2027-03-01" | date("%A %d", "America/Los_Angeles")', 'Monday 01'],
])('{{ %s }} is %s', (expression, text) => expect(render(`{{ ${expression} }}`, AT)).toBe(text));

test.each([
  ['at | date("%Q")', 'no field "%Q"'],
  ['at | date("YYYY-MM-DD")', 'has no field'],
  ['at | date("%F", "Berlin")', 'no time zone "Berlin"'],
  ['at | date(plus="soon")', 'cannot add "soon"'],
  ['"2027-03-01 02:00" | date', 'has no time zone'],
  ['1806193805000 | date', 'must be a date and a time'],
])('{{ %s }} fails', (expression, why) => expect(() => render(`{{ ${expression} }}`, AT)).toThrow(why));

test("Helm's own date stays as it is", () => {
  expect(render('{{ now | date "2006-01-02" }}', {})).toBe('{{ now | date "2006-01-02" }}');
});
