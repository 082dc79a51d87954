export { parseArguments, usage } from './arguments.ts';
export { calledBy, recipesWithin } from './called.ts';
export { toolTemplates } from './custom/index.ts';
export { customToolNamed, refusedArguments, refusedByTools } from './custom/refused-values.ts';
export { parametersOf, recipeForTool } from './custom/tool-recipe.ts';
export { effectiveRecipe } from './effective.ts';
export { emailOf, needingEmail, readsEmail, withEmail } from './email.ts';
export { findRecipeFiles } from './find.ts';
export { type Library, openLibrary } from './library.ts';
export {
  askedParameters,
  type Given,
  isLive,
  keysReadBy,
  type LiveParameter,
  listArguments,
  type Option,
  optionsIn,
} from './live-options.ts';
export { loadRecipe } from './load.ts';
export { isRequired, normalise, normaliseMoment, toBoolean } from './parameter.ts';
export { resolveCalled, resolveRecipe, resolveSubRecipe } from './resolve.ts';
export {
  calledValues,
  checkStep,
  filtersItems,
  holds,
  itemName,
  itemsOf,
  outputsOf,
  previewArguments,
  renderText,
  stepArguments,
  stepRuns,
  stepText,
  windowOf,
} from './run.ts';
export {
  fieldsReadOf,
  isSecretField,
  isSecretParameter,
  isSecretStep,
  needsSecretKey,
  SECRET_FIELDS,
  secretStandIn,
  secretToCome,
} from './secrets.ts';
export { escapeSingleQuotes, withValuesInPlace } from './shell.ts';
export { mapStrings, stringsIn } from './strings.ts';
export { toText } from './template/data.ts';
export { checkTemplate, namesIn, render, TOO_SLOW } from './template/render.ts';
export type * from './types.ts';
export { checkValues } from './values.ts';
