import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { didYouMean, InputError, messageOf } from '../../config/errors.ts';
import { expandHome, readText } from '../../config/files.ts';
import type { Config } from '../../config/load.ts';
import { type Path, parseYaml } from '../../config/yaml.ts';
import {
  type Email,
  type Recipe,
  type ResolvedRecipe,
  resolveRecipe,
  type Values,
  withEmail,
} from '../../recipes/index.ts';
import { findRecipe } from '../recipe-arguments.ts';
import { REQUESTER } from './answers.ts';
import { casesFile, type WrittenCase } from './schema.ts';

export interface Case extends WrittenCase {
  recipe: ResolvedRecipe;
}

export interface Suite {
  threshold: number;
  repeat: number;
  cases: Case[];
}

/** No schema says whether such a value is a number or text. */
const UNTYPED = /^cases\.\d+\.(expect\.output|(approvals|expect\.(not_)?executed)\.(\d+\.)?when)\b/;

/** Checks every case before any runs, since a run costs tokens. Paths in the file are relative to it. */
export function readSuite(file: string, config: Config): Suite {
  const yaml = parseYaml(readText(file), file);
  const { recipe: name, cases, ...settings } = yaml.check(casesFile);
  yaml.refuseUnclearNumbers(UNTYPED);
  const dir = dirname(file);

  function at<T>(path: Path, read: () => T): T {
    try {
      return read();
    } catch (error) {
      throw error instanceof InputError ? new InputError(yaml.at(path, messageOf(error))) : error;
    }
  }

  const recipe = at(['recipe'], () =>
    findRecipe(/[\\/.]/.test(name) ? resolve(dir, expandHome(name)) : name, config.recipes),
  );
  return {
    ...settings,
    cases: cases.map((one, index) => {
      const here = (...path: Path) => ['cases', index, ...path];
      const { output, output_schema } = one.expect;
      if (cases.findIndex((other) => other.name === one.name) < index) {
        throw new InputError(yaml.at(here('name'), `"${one.name}" is used twice. Rename one.`));
      }
      if (!recipe.response && (output !== undefined || output_schema)) {
        const fix = 'Give it a response.json_schema, or check its reply with "says".';
        throw new InputError(yaml.at(here('expect'), `${recipe.name} has no final output. ${fix}`));
      }
      at(here('expect', 'output_schema'), () => output_schema && checkSchema(output_schema));
      at(here('requester_in'), () => checkGroups(one.requester_in, config));
      return {
        ...one,
        workspace: at(here('workspace'), () => one.workspace && findWorkspace(one.workspace, dir)),
        recipe: at(here('parameters'), () =>
          withEmail(resolveRecipe(recipe, valuesFor(recipe, one, dir), { trusted: true }), REQUESTER, emailIn(one)),
        ),
      };
    }),
  };
}

/** Stricter than for a tool's schema: a misspelt keyword would pass every output. */
function checkSchema({ $schema, ...schema }: Record<string, unknown>): void {
  const Validator = /draft-0\d/.test(String($schema)) ? Ajv : Ajv2020;
  try {
    new Validator({ validateFormats: false, logger: false }).compile(schema);
  } catch (error) {
    throw new InputError(`not a valid JSON Schema: ${messageOf(error)}. Correct it.`);
  }
}

export function checkGroups(names: string[], { groups }: Config): void {
  const unknown = names.find((name) => !Object.hasOwn(groups, name));
  if (!unknown) return;
  const fix = didYouMean(unknown, Object.keys(groups)) || ' Define it under groups in skein.yaml.';
  throw new InputError(`there is no group "${unknown}".${fix}`);
}

function findWorkspace(source: string, dir: string): string {
  // A git address has a colon before any slash.
  if (/^[^/]+:/.test(source)) return source;
  const folder = resolve(dir, expandHome(source));
  if (!existsSync(folder)) throw new InputError(`${folder} does not exist. Give a folder or a git address.`);
  return folder;
}

export const emailIn = ({ email }: { email?: string }): Email =>
  email ? { address: email } : { missing: 'the case gives none. Add "email" to it.' };

/** A spare key is refused, unlike on the command line: the case would not test what it seems to. */
export function valuesFor({ name, parameters }: Recipe, one: Pick<WrittenCase, 'parameters'>, dir: string): Values {
  const keys = parameters.map(({ key }) => key);
  const entries = Object.entries(one.parameters).map(([key, value]) => {
    const parameter = parameters.find((known) => known.key === key);
    if (!parameter) throw new InputError(`${name} has no parameter "${key}".${didYouMean(key, keys) || ' Remove it.'}`);
    return [key, parameter.input_type === 'file' ? resolve(dir, expandHome(value)) : value];
  });
  return Object.fromEntries(entries);
}
