import { expect, test } from 'vitest';
import { diffCounts } from '../../src/chat/cards/diff-counts.ts';

const HUNK = '--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n same\n-old\n+new\n';

test.each([
  ['a unified diff', HUNK, [1, 1]],
  ['two files', `diff -u a b\n${HUNK}diff -u c d\n${HUNK}`, [2, 2]],
  ['a commit, whose message has a list', `Fix it\n\n- one\n- two\n\n${HUNK}-- \n2.39.5\n`, [1, 1]],
  ['a diff with a shell trace after it', `${HUNK}+ git diff\n`, [1, 1]],
  ['lines that start like a header', '@@ -1 +1 @@\n--- a comment\n+++ b\n\\ No newline at end of file\n', [1, 1]],
  ['a hunk that a filter has shortened', `@@ -1,9 +1,9 @@\n-a\n+b\n${HUNK}`, [2, 2]],
  ['two marked lines', '-replicas: 6\n+replicas: 2\n', [1, 1]],
  ['a plan that replaces', '-/+ resource "a" "b" {\n      ~ id = 1\n    }\n+ create\n- destroy\n', undefined],
  ['a plan with indented marks', '+ create\n- destroy\n  - resource "a" "b" {\n      - id = 1\n    }\n', undefined],
  ['a shell trace', '+ kubectl delete pod api\n', undefined],
  ['a listing', '-rw-r--r-- 1 a a 0 x\n-rw-r--r-- 1 a a 0 y\n', undefined],
  ['a table', '+----+\n| id |\n+----+\n', undefined],
  ['a list', '- web-01\n- web-02\n', undefined],
])('%s', (_name, text, counts) => {
  expect(diffCounts({ text })).toEqual(counts && { added: counts[0], removed: counts[1] });
});
