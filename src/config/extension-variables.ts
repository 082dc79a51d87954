// Each `${NAME}` in an extension's set-up is either filled in, or refused when its file is read.
import { mapValues } from '../common/json.ts';
import { didYouMean } from './errors.ts';
import type { Extension } from './extension.ts';
import { expandHome } from './files.ts';
import { fillHome, fillVariables, literalFix, pathProblem } from './variables.ts';
import type { Path } from './yaml.ts';

type Problem = [Path, string];

/** Every program gets these, so `envs` can build on them. */
export const BASIC_VARIABLES = ['HOME', 'PATH', 'USER', 'TMPDIR'];

/** These run the text that follows one of their flags. */
const INTERPRETER =
  /^((ba|da|a|z|k|mk|c|tc|fi)?sh|pwsh|powershell|su|runuser|flock|script|python[\d.]*|node(js)?|bun|deno|perl|ruby|php|lua)$/;
const CODE_FLAG = /^(-[a-zA-Z]{0,5}[epEr]|-[a-z]{0,4}c[a-z]{0,3}|--(eval|print|command)|-Command|eval)$/;
/** These hand all their arguments to a shell, or fill them in themselves. */
const FILLS_ARGUMENTS = /^(watch|parallel|envsubst)$/;
/** In the languages of these, `$NF` and `$ENV` mean something, and `${NAME}` does not. */
const FILTER = /^([gmn]?awk|[jy]q|sed)$/;
const SSH_VALUE_FLAG = /^-[bBcDEeFIiJLlmOopQRSWw]$/;

const programName = (item: string) => item.replace(/^.*\//s, '').replace(/@[\w.^~-]+$/, '');

/** Whether a program, and not Skein, gives a meaning to the `$` and `~` in `item`, which follows `before` in a command. */
function isScript(item: string, before: string[]): boolean {
  const programs = before.map(programName);
  const flag = before.findLast((one) => one !== '--') ?? '';
  const ofSsh = programs.includes('ssh') ? before.slice(programs.indexOf('ssh') + 1) : [];
  const isRemote = ofSsh.some((one, at) => !one.startsWith('-') && !SSH_VALUE_FLAG.test(ofSsh[at - 1] ?? ''));
  return (
    isRemote ||
    FILLS_ARGUMENTS.test(programs[0] ?? '') ||
    (CODE_FLAG.test(flag) && programs.some((name) => INTERPRETER.test(name))) ||
    (programs.some((name) => FILTER.test(name)) && !/\$\{|^~|^\$HOME|(^|=)\$(?!NF|ENV)\w+$/.test(item)) ||
    // It fills in its headers from its own environment.
    (programs.includes('mcp-remote') && flag === '--header')
  );
}

const argumentProblem = (name: string) =>
  `\${${name}} is not filled in to a command, where cards and ps would show it. Write the value itself, or list the variable under env_keys and let the program read it, as in [sh, -c, 'exec tool "$NAME"']. ${literalFix(name)}`;

/** What is wrong with a text that may read only these variables. */
export function unknownVariables(text: string, known: string[], path: Path): Problem[] {
  const { unfilled } = fillVariables(text, Object.fromEntries(known.map((name) => [name, ''])));
  return unfilled.slice(0, 1).map((name) => {
    const lists = path.at(-2) === 'envs' ? 'env_keys' : 'envs or env_keys';
    const problem = /^\w+$/.test(name)
      ? `${name} is not under this extension's ${lists}.${didYouMean(name, known) || ' Add it to env_keys.'}`
      : `\${${name}} is not filled in. Write \${NAME}, with a name from ${lists}.`;
    return [path, `${problem} ${literalFix(name)}`];
  });
}

/** Puts the home folder into its paths. Other variables get their values only as it starts, so that none is stored. */
export function withHomeFilled<T extends Extension>(written: T, root: Path): { extension: T; problems: Problem[] } {
  const problems: Problem[] = [];
  const extension: Extension = { ...written };

  function fill(text: string, path: Path, explain = pathProblem): string {
    const filled = fillHome(text);
    for (const name of filled.unfilled.slice(0, 1)) problems.push([[...root, ...path], explain(name)]);
    return filled.text;
  }
  const fillCommand = (argv: string[], pathOf: (index: number) => Path) =>
    argv.map((item, index) =>
      isScript(item, argv.slice(0, index))
        ? item
        : fill(item, pathOf(index), index === 0 ? pathProblem : argumentProblem),
    );
  function check(texts: Record<string, string | undefined>, known: string[], ...path: Path) {
    for (const [key, text = ''] of Object.entries(texts))
      problems.push(...unknownVariables(text, known, [...root, ...path, key]));
  }

  if (!('envs' in extension)) return { extension: written, problems };
  const taken = [...extension.env_keys, ...extension.optional_env_keys];
  check(extension.envs, [...taken, ...BASIC_VARIABLES], 'envs');
  extension.envs = mapValues(extension.envs, expandHome);
  if ('uri' in extension) {
    const known = [...taken, ...Object.keys(extension.envs)];
    check({ uri: extension.uri }, known);
    check(extension.headers, known, 'headers');
    if (extension.client_id) extension.client_id = fill(extension.client_id, ['client_id']);
  } else if (extension.type === 'stdio') {
    const pathOf = (index: number) => (index === 0 ? ['cmd'] : ['args', index - 1]);
    const [cmd = '', ...args] = fillCommand([extension.cmd, ...extension.args], pathOf);
    Object.assign(extension, { cmd, args }, extension.cwd && { cwd: fill(extension.cwd, ['cwd']) });
  } else if (extension.type === 'custom') {
    extension.tools = mapValues(extension.tools, (tool, name) =>
      tool.run ? { ...tool, run: fillCommand(tool.run, (index) => ['tools', name, 'run', index]) } : tool,
    );
  }
  return { extension: extension as T, problems };
}
