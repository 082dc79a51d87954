// `${NAME}` and `~` in the text of an operator's file.
import { homedir } from 'node:os';
import { expandHome } from './files.ts';

export type Env = Record<string, string | undefined>;

/** `$${NAME}` stands for the text `${NAME}`. Two braces begin a template, and no variable. */
const REFERENCE = /(\$?)(\$\{(?!\{)([^{}]{1,200})\}|\$(\w+))/g;

/** Without braces, `$filter`, `$1` and the end of a hash such as `$2b$12$AB` are plain text, unless a variable has that name. */
const isVariableName = (name: string, before: string) => /^[A-Z][A-Z\d_]+$/.test(name) && !/\w/.test(before);

export interface FilledText {
  text: string;
  /** What stands in each reference that has no value. */
  unfilled: string[];
}

/** Fills in `$NAME` and `${NAME}`. One that has no value stays as it is written. */
export function fillVariables(written: string, variables: Env): FilledText {
  const unfilled: string[] = [];
  const text = written.replace(REFERENCE, (all, doubled, reference, braced: string | undefined, bare, at) => {
    const name = braced?.trim() ?? bare;
    const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
    if (!braced && !Object.hasOwn(variables, name) && !isVariableName(name, written.charAt(at - 1))) return all;
    if (doubled) return braced ? reference : all;
    if (value === undefined) unfilled.push(name);
    return value ?? all;
  });
  return { text, unfilled };
}

/** A path or an argument. Only the home folder is filled in, since cards and `ps` show these. */
export function fillHome(written: string): FilledText {
  const { text, unfilled } = fillVariables(written, { HOME: homedir() });
  const [flag = ''] = /^(--?[\w-]+|[A-Z_]+)=(?=~\/)/.exec(text) ?? [];
  return { text: flag + expandHome(text.slice(flag.length)), unfilled };
}

export const literalFix = (name: string): string => `For the text \${${name}} itself, write $\${${name}}.`;

export const pathProblem = (name: string): string =>
  `\${${name}} is not filled in here. Only ~ and \${HOME} are, so write the value itself.`;
