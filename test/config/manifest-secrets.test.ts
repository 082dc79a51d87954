import { expect, test } from 'vitest';
import { maskManifestSecrets } from '../../src/config/secrets/manifests.ts';

test.each([
  ['stringData', 'kind: Secret\nstringData:\n  user: <app>\n# A note\n  pass: <"a b">\ntype: Opaque'],
  ['Windows line ends', 'kind: "Secret"\r\ndata:\r\n  pass: <YQ==>\r\ntype: Opaque\r\n'],
  ['values on one line', 'kind: Secret\ndata: <{pass: YQ==}>'],
  ['a block', 'kind: Secret\nstringData:\n  file: |\n    <pass: a>\n\n    <b>\n  next: <c>'],
  ['a diff', '@@ -1 +1 @@\n data:\n-  pass: <YQ==>\n+  pass: <Yg==>\n kind: Secret\n@@ -9 +9 @@\n data:\n+  level: 2'],
  [
    'a list',
    'items:\n- apiVersion: v1\n  data:\n    a: 1\n  kind: ConfigMap\n- apiVersion: v1\n  data:\n    b: <Yg==>\n  kind: Secret\n- apiVersion: v1\n  data:\n    c: 3',
  ],
  [
    'an annotation',
    'kind: Secret\nmetadata:\n  annotations:\n    last: |\n      {"apiVersion":"v1","data":<{"a":"YQ=="}}>',
  ],
  ["kubectl's own masks", " data:\n-  pass: '*** (before)'\n+  pass: '*** (after)'\n kind: Secret"],
  ['an owner', 'kind: Secret\nmetadata:\n  ownerReferences:\n  - apiVersion: v1\n    kind: Pod\ndata:\n  a: <YQ==>'],
  ['a list in a value', 'kind: Secret\nstringData:\n  file: |\n    <- apiVersion: v1>\n  pass: <a>'],
  ['a comment on its kind', 'kind: Secret # of the database\ndata:\n  a: <YQ==>'],
  ['an empty value, and one on the next line', 'kind: Secret\ndata:\n  a:\n  b:\n    <YQ==>'],
  ['indented neighbours', '  kind: ConfigMap\n  data:\n    a: 1\n  ---\n  kind: Secret\n  data:\n    b: <Yg==>'],
  [
    "the marks of helm-diff or a plan's text",
    '      kind: ConfigMap\n      data:\n        a: 1\n    + ---\n    + kind: Secret\n    + data:\n    +   b: <Yg==>',
  ],
  ['those marks for its removal', '- apiVersion: v1\n- kind: Secret\n- data:\n-   b: <Yg==>'],
  [
    'a list whose items begin with their kind',
    '- kind: ConfigMap\n  data:\n    a: 1\n- kind: Secret\n  data:\n    b: <Yg==>\n- kind: ConfigMap\n  data:\n    c: 3',
  ],
  [
    'a hunk that has only its annotation',
    '@@ -7 +7 @@\n-      {"apiVersion":"v1","data":<{"a":"YQ=="},"kind":"Secret","metadata":{}}>\n@@ -7 +7 @@\n-      {"apiVersion":"v1","data":{"a":"1"},"kind":"ConfigMap","metadata":{}}',
  ],
  ['a reference to one', 'kind: Gateway\ndata:\n  a: 1\nrefs:\n  kind: Secret\n  name: tls'],
])('of a Secret with %s, only what stands in angle brackets here is masked', (_, text) => {
  expect(maskManifestSecrets(text.replace(/[<>]/g, ''))).toBe(text.replace(/<.*?>/g, '[secret]'));
});
