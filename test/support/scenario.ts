// What every test of a whole Skein needs, whether it runs in this process or in another.
import { onTestFinished } from 'vitest';
import { startModel } from './model.ts';
import { folderWith, jsonLines, skein } from './process.ts';
import { startOps } from './servers/ops.ts';

export const call = (name, args = {}) => ({ calls: [{ name, args }] });

export const matches = (text, wanted) => (wanted instanceof RegExp ? wanted.test(text) : text.includes(wanted));

/** All that the model was sent in one request, as text. */
export const sent = (request) =>
  request.messages
    .map(({ content }) => (Array.isArray(content) ? content.map(({ text }) => text).join('\n') : content))
    .join('\n');

export const toolResults = (request) =>
  request.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);

export const toolNames = (request) => (request.tools ?? []).map((tool) => tool.function.name);

/** The parts that every platform's tests share. `config` and `recipes` may be functions of `{ops, chat}`. */
export async function prepare(
  { config = {}, recipes = undefined, files = {}, env = {}, model: hasModel = true },
  chat?,
) {
  const [model, ops] = await Promise.all([startModel(), startOps()]);
  onTestFinished(model.close);
  const resolve = (value) => (typeof value === 'function' ? value({ ops, chat }) : value);
  const { dir, write } = folderWith(files);
  for (const [name, recipe] of Object.entries(resolve(recipes) ?? {})) {
    write(
      `recipes/${name}.yaml`,
      typeof recipe === 'string' ? recipe : { title: name, description: `Runs ${name}.`, ...recipe },
    );
  }
  const configure = (more = {}) => {
    const groups = chat && { sre: [chat.sreGroup] };
    const own = { ...resolve(config), ...more };
    write('skein.yaml', {
      ...(recipes && { recipes: ['recipes'] }),
      groups,
      ...own,
      extensions: { ops: ops.extension, ...own.extensions },
    });
  };
  configure();
  const options = { dir, env: { PORT: '0', ...(hasModel && model.env), ...chat?.fake.env, ...env } };
  const cli = (...args) => skein(args, options);
  const events = async () => jsonLines((await cli('trace', '--json')).stdout);
  return { model, ops, dir, write, configure, options, cli, events };
}

/** Steps that call the tools of `ops`, each named after its tool. */
export const stepsOf = (...tools) => tools.map((tool) => ({ id: tool, tool: `ops__${tool}` }));

export const parameter = (key, input_type = 'string') => ({
  key,
  input_type,
  requirement: 'required',
  description: key,
});

/** A promise that the test settles. */
export function deferred() {
  let resolve;
  const promise = new Promise((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
