import { escalationsIn } from '../config/approvals.ts';
import { membersTemplate, toolGroupsIn } from '../config/groups.ts';
import type { Settings } from '../config/schema.ts';
import type { Path } from '../config/yaml.ts';
import { stringsIn } from './strings.ts';
import { checkTemplate } from './template/render.ts';

/** The templates of groups and escalations are needed when people are asleep, so they are checked at load. */
export function lintOnCall(settings: Settings): [Path, string][] {
  function check(path: Path, template: string, known: string[]): [Path, string][] {
    const problem = checkTemplate(template, known);
    return problem ? [[path, problem]] : [];
  }
  return [
    ...toolGroupsIn(settings.groups).flatMap(([name, group]) =>
      check(['groups', name, 'members'], membersTemplate(group), ['data', 'text']),
    ),
    ...escalationsIn(settings).flatMap(({ path, step }) =>
      stringsIn(step.args).flatMap((one) => check([...path, 'args', ...one.path], one.text, ['tool', 'link'])),
    ),
  ];
}
