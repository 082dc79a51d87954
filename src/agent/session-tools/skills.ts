import { join, relative } from 'node:path';
import { untilAborted } from '../../common/abort.ts';
import { clip } from '../../common/text.ts';
import { didYouMean, messageOf } from '../../config/errors.ts';
import {
  copiedFolder,
  failure,
  filesOf,
  findSkills,
  type LocalExtension,
  parseSkill,
  prepareFolder,
  readSkillFile,
  type Skill,
  type SkillFolder,
  type Skills,
  skillBeside,
  skillNamed,
  success,
} from '../../extensions/index.ts';
import { outside } from '../../session/sources.ts';
import type { MoveContext } from '../context.ts';
import { folderSpecOf, workspaceFor } from '../tools/folder.ts';

/** Of all names and descriptions in the prompt. */
const BUDGET_CHARS = 8000;
const DESCRIPTION_CHARS = [1024, 600, 400, 250, 150, 100, 80, 60, 45, 30, 20, 0];

export const WORKSPACE_SKILLS = outside("a workspace's skills");

/** The operator's come first, so a workspace cannot take one's name. A workspace has none while it `awaitsCopy`. */
export async function skillsOf({
  config,
  session,
}: Pick<MoveContext, 'config' | 'session'>): Promise<Skills & { awaitsCopy: boolean }> {
  const folders: SkillFolder[] = config.skills.map((path) => ({ path }));
  const isWanted = Boolean(workspaceFor(config, session)?.skills);
  const within = isWanted && (await copiedFolder(folderSpecOf(config, session)));
  if (within) folders.push({ path: join(within, '.agents/skills'), within });
  const found = folders.length > 0 ? await findSkills(folders, config.dataDir) : { skills: [], problems: [] };
  return { ...found, awaitsCopy: isWanted && !within };
}

/** A copy can take minutes to fail, so a run that has seen it fail goes on without those skills. */
export async function copyWorkspaceSkills({ config, session, signal }: MoveContext): Promise<void> {
  const hasFailed = () => session.state.run?.lacksWorkspaceSkills;
  if (hasFailed() || !workspaceFor(config, session)?.skills) return;
  try {
    await untilAborted(prepareFolder(folderSpecOf(config, session), config.env), signal);
  } catch (error) {
    signal.throwIfAborted();
    await session.append(() => (hasFailed() ? [] : [{ type: 'workspace_skills_failed', reason: messageOf(error) }]));
  }
}

/** Descriptions are cut, all alike, and then the last names are left out. */
export function skillIndex(skills: Skill[]): string {
  const linesOf = (max: number) =>
    skills
      .map(
        ({ name, description, onlyWhenAsked }) =>
          `- ${name}${onlyWhenAsked ? ' (only if a person asks for it)' : ''}${max > 0 ? `: ${clip(description, max)}` : ''}`,
      )
      .join('\n');
  const max = DESCRIPTION_CHARS.find((one) => linesOf(one).length <= BUDGET_CHARS);
  if (max !== undefined) return linesOf(max);
  const shown = linesOf(0)
    .slice(0, BUDGET_CHARS - 40)
    .split('\n')
    .slice(0, -1);
  return [...shown, `And ${skills.length - shown.length} more.`].join('\n');
}

export function skillTools(skills: Skill[]): LocalExtension {
  async function load(skill: Skill): Promise<string> {
    const { body } = parseSkill(await readSkillFile(skill, skill.file));
    const files = filesOf(skill);
    if (files.length === 0) return body;
    const folder = skill.within ? relative(skill.within, skill.dir) : skill.dir;
    // Before the body, of which a long one loses its middle.
    return `Its files, which this tool reads as "file": ${files.join(', ')}\nFor the shell, its folder is ${folder}\n\n${body}`;
  }

  return {
    instructions: `Before a task that one of these skills fits, load it.\n${skillIndex(skills)}`,
    tools: [
      {
        name: 'load_skill',
        description: "Read a skill's instructions, or one of its files.",
        inputSchema: {
          type: 'object',
          properties: {
            name: { type: 'string' },
            file: { type: 'string', description: "A path in the skill's folder." },
          },
          required: ['name'],
        },
        readOnly: true,
        threadOnly: true,
        async run(args) {
          const given = String(args.name).trim().replace(/^\//, '');
          // goose asks for a file as `skill/path`.
          const [name = '', ...path] = skillNamed(skills, given) ? [given] : given.split('/');
          const skill = skillNamed(skills, name);
          if (!skill)
            return failure(
              `There is no skill "${name}".${didYouMean(
                name,
                skills.map((one) => one.name),
              )}`,
            );
          const file = String(args.file ?? '') || path.join('/');
          const owner = skillBeside(skills, skill, file);
          if (owner) return failure(`${file} is not one of this skill's files. Ask the skill "${owner.name}" for it.`);
          const text = await (file ? readSkillFile(skill, file) : load(skill));
          return { ...success(text), isInstructions: !file, sources: skill.within ? [WORKSPACE_SKILLS] : undefined };
        },
      },
    ],
  };
}
