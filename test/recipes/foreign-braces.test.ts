// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are other programs' braces
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../src/app/config.ts';
import { resolveRecipe, stepArguments, toolTemplates } from '../../src/recipes/index.ts';
import { folderWith } from '../support/process.ts';
import { parameter, recipeOf, TRUSTED } from './support.ts';

/** Named like words of Go and of GitHub Actions. */
const VALUES = { name: 'api', end: 'friday', range: '7d', index: 'logs', env: 'prod' };
const parameters = Object.keys(VALUES).map((key) => parameter(key));

function invoke(tool) {
  const yaml = stringify({ extensions: { svc: { type: 'custom', tools: { go: { parameters, ...tool } } } } });
  const { go } = loadConfig({}, folderWith({ 'skein.yaml': yaml }).dir).extensions.svc.tools;
  return toolTemplates.invocationOf(go, VALUES, { dir: '/', expand: (text) => text });
}

/** What a command's argument, its input, a request's body and a step's argument each become. */
function everywhere(text) {
  const { argv, stdin } = invoke({ run: ['tool', text], stdin: text });
  const { body } = invoke({ http: { method: 'POST', url: 'https://a.example', json: { text } } });
  const resolved = resolveRecipe(recipeOf({ parameters, steps: [{ tool: 'a__b', args: { text } }] }), VALUES, TRUSTED);
  return [argv[1], stdin, JSON.parse(body).text, stepArguments(resolved, resolved.steps[0], { steps: {} }).text];
}

test.each([
  '{{json .State}}',
  '{{ json . }}',
  'table {{.Names}}\t{{lower .Status}}',
  '{{index .Config.Labels "app"}}',
  '{{range .items}}{{.metadata.name}}{{"\\n"}}{{end}}',
  '{{range $key, $value := .data}}{{$key}}{{println}}{{ end }}',
  '{{- if eq .status "up" -}}up{{- else if .x }}?{{ else }}down{{- end -}}',
  '{{with .spec}}{{range (slice .ports 1)}}{{len .name}}{{end}}{{end}}',
  '{{range .}}{{tablerow .number .title}}{{end}}{{tablerender}}',
  '{{ toYaml .Values.env | nindent 4 }} {{ include "chart.name" . }} {{/* note */}}',
  '{{ $labels.instance }} is down',
  '${{ secrets.TOKEN }} ${{ github.event.number }} ${{ env.REGION || 1 }} ${{ matrix.os }} ${{ runner.os }}',
  "${{ steps.build.outputs.tag }} ${{ toJSON(github) }} ${{ hashFiles('a') }} ${{ !cancelled() }}",
  '{"a":{"b":{"c":1}}} {{1,2},{3,4}} {{}}',
  '{%s} {%d%%} {%-8s%} {%5.2f%%} {%Y%m%}',
  '%{http_code}%{time_total} {#} {%} {#}',
])('%s stays as it is, beside a value', (text) => {
  expect(everywhere(`${text} {{ name }}{% if env %}!{% endif %}`)).toEqual(Array(4).fill(`${text} api!`));
});

test("a shell's own braces stay in its script", () => {
  const script = 'echo "${#1} ${#list[@]} ${1%.*} ${1#v}"; awk \'{printf "{%d%%}", $NF}\'';
  expect(invoke({ run: ['bash', '-c', script, 'bash', '{{ name }}'] }).argv.slice(2)).toEqual([script, 'bash', 'api']);
});

test.each([
  ['{{ range }} {{ end }} {{ index | upper }} ${{ name }}', '7d friday LOGS $api'],
  ['{{range .items}}{{ name }}{{end}} until {{ end }}', '{{range .items}}api{{end}} until friday'],
  ['{{ "{{" }}.Id}} {{.Name}} {% raw %}{{ other }}{% endraw %}', '{{.Id}} {{.Name}} {{ other }}'],
])('%s is filled in', (text, filled) => {
  expect(everywhere(text)).toEqual(Array(4).fill(filled));
});

test.each(['{{ nmae }}', '{{json .State}} {{ nmae }}', '${{ nmae }}', '{{range .a}}{{ nmae }}{{end}}'])(
  'the misspelt name in %s is refused',
  (text) => {
    expect(() => invoke({ run: ['tool', text] })).toThrow('"nmae" is not defined');
    expect(() => recipeOf({ parameters, steps: [{ tool: 'a__b', args: { text } }] })).toThrow('Did you mean "name"?');
  },
);

test.each(['{% fi name %}', '{% IF name %}', '{%endfro%}', '{{ name | }}'])('%s is refused', (text) => {
  expect(() => invoke({ run: ['tool', text] })).toThrow(/not a valid template|no valid expression/);
});
