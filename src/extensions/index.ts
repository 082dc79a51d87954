export { readInside, writeInside } from './builtin/folder.ts';
export { pdfText } from './builtin/pdf.ts';
export { createExtensionManager } from './manager.ts';
export { codeIn } from './oauth/codes.ts';
export { failure, parseJson, success } from './results.ts';
export { checkArguments, checkValue } from './schemas/check.ts';
export { coerceArguments } from './schemas/coerce.ts';
export { searchTools } from './search.ts';
export {
  filesOf,
  findSkills,
  readSkillFile,
  type Skill,
  type SkillFolder,
  type Skills,
  skillBeside,
  skillNamed,
} from './skills/library.ts';
export { parseSkill } from './skills/parse.ts';
export { withExtension } from './table.ts';
export type * from './types.ts';
export { copiedFolder, prepareFolder } from './workspace.ts';
