// `/skein schedules`, alone or with an action and a name.
import type { ScheduleRequest } from '../../agent/context.ts';
import { InputError } from '../../config/errors.ts';
import { namesTool } from '../../policy/conditions.ts';
import type { Draft, Person } from '../../session/events.ts';
import type { Session } from '../../session/session.ts';
import type { ChatContext } from '../context.ts';
import type { Notice } from '../draw/card-writer.ts';
import { firstWord } from '../keywords.ts';

const ACTIONS = new Map<string, ScheduleRequest['action']>([
  ['trial', 'trial'],
  ['pause', 'pause'],
  ['resume', 'unpause'],
  ['unpause', 'unpause'],
  ['delete', 'delete'],
  ['take', 'take'],
]);

export const scheduleActionOf = (word: string): ScheduleRequest['action'] | undefined =>
  ACTIONS.get(word.toLowerCase());

export async function schedulesCommand(
  { manageSchedules, settings }: ChatContext,
  { thread }: Session,
  by: Person,
  text: string,
  tell: (notice: Notice) => Draft[],
): Promise<Draft[]> {
  const [word, rest] = firstWord(text);
  const [name] = firstWord(rest.replace(/^over\s+(?=\S)/i, ''));
  const action = scheduleActionOf(word);
  const asked = { by, requesters: [by] };
  if (!action && name) throw new InputError(`"${word}" is none of trial, pause, resume, delete and take.`);
  if (!action)
    return tell({ title: 'Schedules', text: '', block: await manageSchedules({ action: 'list' }, asked, thread) });
  if (!name) throw new InputError(`Say which: /skein schedules ${word} NAME`);
  // A command passes no gate, so it must not be a way round a rule on the tool that does the same.
  const { rules, extensions, mode } = settings.current;
  const isGuarded =
    mode === 'chat' ||
    'platform' in extensions ||
    rules.some((rule) => !rule.allow && namesTool(rule, 'platform__manage_schedule'));
  const said = await manageSchedules(
    { action, job_id: name },
    { ...asked, adminsOnly: isGuarded && action !== 'trial' },
    thread,
  );
  return [{ type: 'schedule_changed', name, action, by }, ...tell({ text: said })];
}
