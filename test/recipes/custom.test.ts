import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config.ts';
import { customTools } from '../../src/config/custom-tools.ts';
import { InputError } from '../../src/config/errors.ts';
import { expand } from '../../src/extensions/environment.ts';
import { toolTemplates } from '../../src/recipes/index.ts';
import { folderWith } from '../support/process.ts';

const parameters = [{ key: 'a' }, { key: 'b', requirement: 'optional' }];
const setting = { dir: '/tools', expand: (text) => expand(text, { TOKEN: 'the-token' }) };
const invoke = (tool, args) =>
  toolTemplates.invocationOf(customTools.parse({ one: { parameters, ...tool } }).one, args, setting);

const PIECES = [
  '-',
  '.',
  '..',
  '/',
  '\\',
  '?',
  '#',
  '&',
  '=',
  '@',
  ':',
  '%2e',
  '%2F',
  ' ',
  '\r\n',
  '\0',
  '"',
  "'",
  ';',
];
const piece = fc.oneof(
  fc.constantFrom(...PIECES, '$', 'TOKEN', '$TOKEN', '{{ 7*7 }}', '\ud800'),
  fc.string({ unit: 'binary', maxLength: 2 }),
);
const value = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(''));

/** A refusal is as good as a safe call, as long as not all are refused. */
function forAllValues(tool, check) {
  let made = 0;
  const property = fc.property(value, value, (a, b) => {
    try {
      check(invoke(tool, { a, b }), a, b);
      made++;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  });
  fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: 500 });
  expect(made).toBeGreaterThan(100);
}

test("no value changes a command's program or its number of arguments, or makes an option", () => {
  forAllValues({ run: ['./x.sh', '{{ a }}', '--name={{ b }}', '{{ b }}-x', '--', '{{ b }}'] }, ({ argv }, a, b) => {
    expect(argv).toEqual(['./x.sh', a, `--name=${b}`, `${b}-x`, '--', b]);
    expect([argv[1], argv[3]].filter((one) => one.startsWith('-'))).toEqual([]);
  });
});

test("no value changes a request's origin, the shape of its path or its headers, or reads a variable", () => {
  const http = {
    ...{ method: 'put', url: 'https://flags.example.com/v1/{{ a }}/on?q={{ b }}&fixed=1' },
    ...{
      headers: { Authorization: 'Bearer $TOKEN', 'X-Name': '{{ a | urlencode }}' },
      json: { a: '{{ a }}', cost: ['$', '{{ b }}'].join('') },
    },
  };
  forAllValues({ http }, ({ url, headers, body }, a, b) => {
    const { origin, pathname, searchParams, hash } = new URL(url);
    expect([origin, hash]).toEqual(['https://flags.example.com', '']);
    expect(pathname.split('/').map(decodeURIComponent)).toEqual(['', 'v1', a.toWellFormed(), 'on']);
    expect([...searchParams]).toEqual([
      ['q', b.toWellFormed()],
      ['fixed', '1'],
    ]);
    expect([...new Headers(headers).keys()]).toEqual(['authorization', 'content-type', 'x-name']);
    expect(headers.authorization).toBe('Bearer the-token');
    expect(JSON.parse(body)).toEqual({ a, cost: `$${b}` });
  });
});

test.each(['\n', ' ', '#top'])('a value cannot leave its segment where the url ends in %j', (end) => {
  expect(() => invoke({ http: { url: `http://h/v1/{{ a }}${end}` } }, { a: '..' })).toThrow('cannot be a part');
});

test('a flag under a condition is left out when that does not hold', () => {
  expect(invoke({ run: ['x', '{% if b %}--name={{ b }}{% endif %}', ''] }, { a: '' }).argv).toEqual(['x', '']);
});

test('what is only an absent value is left out, and a line break cannot enter a header', () => {
  expect(invoke({ run: ['x', '{{ b }}', '{{ a }}'] }, { a: '' }).argv).toEqual(['x', '']);
  const http = {
    url: 'http://h/?b={{ b }}',
    headers: { A: '{{ a }}', B: '{{ b }}' },
    method: 'POST',
    json: { b: '{{ b }}' },
  };
  expect(invoke({ http }, { a: '1' })).toMatchObject({ url: 'http://h/', headers: { a: '1' }, body: '{}' });
  expect(() => invoke({ http }, { a: '1\r\nHost: x' })).toThrow('only one line');
});

const load = (tool) => {
  const { dir } = folderWith({
    'skein.yaml': { extensions: { svc: { type: 'custom', tools: { one: { parameters, ...tool } } } } },
  });
  return loadConfig({}, dir);
};

test.each([
  'sh -c echo_A',
  '/bin/bash -euo pipefail -c A',
  'bash -lc A',
  'bash A',
  'env X=1 zsh -c A',
  'sudo -u app sh -c A',
  'kubectl exec api -- sh -c A',
  'docker exec api sh -c A',
  'python3 -c A',
  'node --eval A',
  'node --eval=A',
  'perl -e 1 -e A',
  'awk A',
  'ssh -p 22 host restart A',
  'su app -c A',
  'su - app -c A',
  'flock l.lock -c A',
  'sshpass -e ssh host A',
  'gcloud compute ssh vm --command=A',
  'timeout -s KILL 30 A',
  'uv run python -u -c A',
  'php -d x=1 -r A',
  'kubectl exec api -- A',
  'env A',
  'timeout 5 A',
  'pwsh -Command A',
])('a value in `%s` would be code, and is refused with its line', (line) => {
  const run = line.split(' ').map((item) => item.replace(/A$/, '{{ a }}'));
  expect(() => load({ run })).toThrow(/^skein.yaml:\d+: extensions.svc.tools.one.run\[\d\]: .*argument of its own/);
});

test.each([
  'sh -c fixed sh A',
  'bash ./x.sh A',
  'python3 x.py -c A',
  'node -e fixed A',
  'kubectl get node A',
  'ssh A uptime',
  'timeout 5 ./x.sh A',
  'grep -e A',
  'awk -v a=A {print}',
  './x.sh -- A',
])('a value in `%s` is an argument', (line) => {
  const run = line.split(' ').map((item) => item.replace(/A$/, '{{ a }}'));
  expect(load({ run }).extensions.svc.tools.one.run).toEqual(run);
});

test.each([
  [{ run: ['{{ a }}'] }, 'the program cannot be a template'],
  [{ run: ['bash', '-s'], stdin: '{{ a }}' }, 'stdin: a value here would be run as code'],
  [{ run: ['x', '{{ c }}'] }, '"c" is not defined here'],
  [{ run: './x.sh a' }, 'must be a list'],
  [{ run: ['x'], http: { url: 'http://h' } }, 'exactly one of run and http'],
  [{ http: { url: 'https://{{ a }}.example.com/' } }, 'fixed host'],
  [{ http: { url: 'https://example.com{{ a }}' } }, 'fixed host'],
  [{ run: ['x', '{{ a }'] }, 'no valid expression'],
  [{ run: ['ssh', 'host', 'bash -s'], stdin: '{{ a }}' }, 'stdin: a value here'],
  [{ http: { url: 'http://h/{{ a | urlencode }}' } }, 'encoded already'],
  [{ http: { url: 'http://h/', headers: { A: 'Bearer $TOKN' } } }, 'TOKN is not under'],
  [{ run: ['x'], readonly: true }, 'Did you mean "read_only"'],
])('%j is refused: %s', (tool, message) => {
  expect(() => load(tool)).toThrow(message);
});
