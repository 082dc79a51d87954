import fc from 'fast-check';
import { expect, test } from 'vitest';
import { overrulerAmong, overrules } from '../../src/policy/overruled.ts';

const value = fc.constantFrom('api', 'API', ' api', "'api'", 'a*', 'x; api', 'web', '7', 7, [], ['api'], {
  not: 'web',
});
const rule = fc
  .record({
    tool: fc.constantFrom(['ops__a'], ['ops__*']),
    when: fc.dictionary(fc.constantFrom('name', 'kind'), value),
    effect: fc.constantFrom({ allow: true }, { approve: {} }, { deny: true }),
  })
  .map(({ effect, ...rest }) => ({ ...rest, ...effect }));

test('the rule that overrules another is the one that a search of all rules finds', () => {
  fc.assert(
    fc.property(fc.array(rule, { minLength: 8, maxLength: 20 }), (rules) => {
      const overrulerOf = overrulerAmong(rules);
      for (const one of rules) expect(overrulerOf(one) ?? -1).toBe(rules.findIndex((other) => overrules(other, one)));
    }),
  );
});
