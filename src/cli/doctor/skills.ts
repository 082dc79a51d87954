import { skillIndex } from '../../agent/session-tools/skills.ts';
import type { Config } from '../../config/load.ts';
import { findSkills } from '../../extensions/index.ts';
import { ok, type Result, warning } from './result.ts';

/** Only warnings, since a skill that cannot be read costs nothing but itself. */
export async function checkSkills(config: Config): Promise<Result[]> {
  if (config.skills.length === 0) return [];
  const { skills, problems } = await findSkills(
    config.skills.map((path) => ({ path })),
    config.dataDir,
  );
  return [
    ...(skills.length > 0 ? ok('skills', `${skills.length} loaded`) : warning('skills', 'no NAME/SKILL.md was found.')),
    ...(skills.length > 0 && !skillIndex(skills).includes(': ')
      ? warning('skills', 'there are too many for their descriptions to fit in the prompt.')
      : []),
    ...skills.flatMap((skill) => (skill.warning ? warning(`skill ${skill.dir}`, skill.warning) : [])),
    ...problems.flatMap((problem) => warning('skill', problem)),
  ];
}
