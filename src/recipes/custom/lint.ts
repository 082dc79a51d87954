import { isInexactNumber } from '../../common/json.ts';
import type { CustomTool } from '../../config/custom-tools.ts';
import type { ExtensionOf } from '../../config/extension.ts';
import { unknownVariables } from '../../config/extension-variables.ts';
import type { Previews } from '../../config/previews.ts';
import type { Path } from '../../config/yaml.ts';
import { hasBrokenExpression, lintParameters, type Problem, unquotedBraces } from '../lint-parts.ts';
import { stringsIn } from '../strings.ts';
import { checkTemplate, namesIn } from '../template/render.ts';
import type { Parameter } from '../types.ts';
import { findScript } from './scripts.ts';

const SCRIPT_FIX =
  'a value here would be run as code. Give it as an argument of its own, as in [sh, -c, \'echo "$1"\', sh, "{{ name }}"], or put the script in a file.';
const FIXED_ORIGIN = /^(https?:\/\/(\$\{\w+\}|[^/\\?#{])+|\$\w+|\$\{\w+\})([/?]|$)/i;

/** What a schema cannot check of an extension's tools. The paths start under `root`. */
export function lintCustomTools(
  { tools, envs, env_keys, optional_env_keys }: ExtensionOf<'custom'>,
  root: Path,
): Problem[] {
  const variables = [...Object.keys(envs), ...env_keys, ...optional_env_keys];
  return Object.entries(tools).flatMap(([name, tool]) =>
    [...lintTool(tool), ...lintRequest(tool.http, variables)].map(
      ([path, text]): Problem => [[...root, 'tools', name, ...path], text],
    ),
  );
}

function lintTool({ parameters, run, stdin, http }: CustomTool): Problem[] {
  const keys = parameters.map(({ key }) => key);
  const { errors, warnings } = lintParameters(parameters, ['recipe_dir']);
  const isUnusable = ({ input_type: type, default: text }: Parameter) =>
    (text === '' && type !== 'string') || (type === 'number' && isInexactNumber(text ?? ''));
  const wrongDefaults = [
    ...warnings.filter(([path]) => path.at(-1) === 'default'),
    ...parameters.flatMap((one, index): Problem[] =>
      isUnusable(one)
        ? [
            [
              ['parameters', index, 'default'],
              `cannot be sent as a ${one.input_type}. Remove it, or make the parameter a string.`,
            ],
          ]
        : [],
    ),
  ];
  const malformed = [...errors, ...wrongDefaults, ...lintTemplates({ run, stdin, http }, [...keys, 'recipe_dir'])];
  if (malformed.length > 0) return malformed;
  const hasValue = (text = '') => keys.some((key) => namesIn(text).read.has(key));
  if (http) {
    const host = Object.keys(http.headers).find((name) => /^host$/i.test(name) && hasValue(http.headers[name]));
    if (host) return [[['http', 'headers', host], 'cannot be a template. Write one tool for each host.']];
    const fix =
      'must begin with a fixed host, such as https://example.com/ or $API_URL/. Write one tool for each host.';
    return FIXED_ORIGIN.test(http.url) ? [] : [[['http', 'url'], fix]];
  }
  const script = findScript(run ?? [], hasValue);
  if (script === 0) return [[['run', 0], 'the program cannot be a template. Write one tool for each program.']];
  if (script === 'stdin') return hasValue(stdin) ? [[['stdin'], SCRIPT_FIX]] : [];
  return script === undefined ? [] : [[['run', script], SCRIPT_FIX]];
}

function lintRequest(http: CustomTool['http'], variables: string[]): Problem[] {
  const problems = stringsIn(http, ['http']).flatMap(({ text, path }) => unknownVariables(text, variables, path));
  if (/\|\s*urlencode/.test(http?.url ?? ''))
    problems.push([['http', 'url'], 'values are encoded already. Remove urlencode.']);
  const isText = typeof http?.json === 'string' && /^\s*(\[|\{\s*")/.test(http.json);
  if (isText || /[{,]"[^"]*\{\{[^"]*":/.test(JSON.stringify(http?.json ?? null)))
    problems.push([['http', 'json'], 'write it as YAML with fixed keys, such as { enabled: "{{ enabled }}" }.']);
  return problems;
}

/** `known` are the names that their templates may read, besides `args`. */
export function lintPreviews(previews: Previews, known: string[] = []): Problem[] {
  const templates = Object.entries(previews).map(([tool, { args }]) => [tool, { args }]);
  return lintTemplates({ previews: Object.fromEntries(templates) }, ['args', ...known]);
}

function lintTemplates(data: unknown, known: string[]): Problem[] {
  const wrong = stringsIn(data).map(
    ({ text, path }): Problem => [
      path,
      checkTemplate(text, known) ??
        (hasBrokenExpression(text, known) ? 'the braces hold no valid expression. Correct it.' : ''),
    ],
  );
  return [...unquotedBraces(data, []), ...wrong.filter(([, problem]) => problem)];
}
