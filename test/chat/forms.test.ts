import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fitForm, joinParts } from '../../src/chat/forms/fit.ts';
import { schemaForm } from '../../src/chat/forms/schema.ts';
import { createSecrets } from '../../src/config/secrets/index.ts';

const formOf = (properties, current = undefined) =>
  schemaForm({ type: 'object', properties }, current, createSecrets({}));

test('a cleared field gets its default, and plain words are text where null is allowed too', async () => {
  const { read } = formOf({ size: { type: 'integer', default: 3 }, note: { type: ['string', 'null'] } });
  expect(await read({ note: 'plain words' })).toEqual({ values: { size: 3, note: 'plain words' } });
});

test('choices have their titles, and each error stands at its field, by its label', async () => {
  const { fields, read } = formOf({
    regions: {
      type: 'array',
      minItems: 2,
      title: 'Regions',
      items: {
        anyOf: [
          { const: 'eu', title: 'Europe' },
          { const: 'us', title: 'America' },
        ],
      },
    },
    size: { type: 'integer', maximum: 9, title: 'Replicas' },
  });
  expect(fields[0]).toMatchObject({ kind: 'multiselect', options: ['eu', 'us'], titles: ['Europe', 'America'] });
  expect(await read({ regions: 'eu', size: '10' })).toEqual({
    errors: { regions: 'Regions must have at least 2 items.', size: 'Replicas must be at most 9.' },
  });
});

test('a value that is too long for one field comes back whole from its parts, though a platform trims each', () => {
  const line = fc.tuple(fc.nat(6), fc.stringMatching(/^[a-z😀:-]{1,30}( [a-z]{1,9})?$/u));
  const text = fc.array(line, { minLength: 1, maxLength: 20 }).map((lines) =>
    lines
      .map(([indent, words]) => ' '.repeat(indent) + words)
      .join('\n')
      .trim(),
  );
  fc.assert(
    fc.property(text, (value) => {
      const { fields } = fitForm({ fields: [{ key: 'text', label: 'Text', kind: 'multiline', value }] }, 200);
      expect(fields.filter((field) => field.value.length > 200)).toEqual([]);
      expect(joinParts(Object.fromEntries(fields.map((field) => [field.key, field.value.trim()])))).toEqual({
        text: value,
      });
    }),
    { seed: 1 },
  );
});

test("an item that moves keeps its own secret, and never gets another's", async () => {
  const [first, second] = ['a', 'b'].map((host) => ({ host, token: `ghp_${host.repeat(36)}` }));
  const { read } = formOf({ targets: { type: 'array' } }, { targets: [first, second] });
  const typed = (host) => ({ targets: JSON.stringify([{ host, token: '[secret]' }]) });
  expect(await read(typed('b'))).toEqual({ values: { targets: [second] } });
  expect(await read(typed('c'))).toEqual({ errors: { targets: expect.stringContaining('hidden value') } });
});

test('outer spaces can be removed, and a deleted first line takes its indentation along', async () => {
  const { read } = formOf(
    { path: { type: 'string' }, yaml: { type: 'string' } },
    { path: '/tmp ', yaml: '  # note\nkind: Pod\n' },
  );
  expect(await read({ path: '"/tmp"', yaml: 'kind: Pod' })).toEqual({ values: { path: '/tmp', yaml: 'kind: Pod\n' } });
});
