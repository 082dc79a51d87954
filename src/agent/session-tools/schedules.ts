import { requestersAndEditors } from '../../approval/requesters.ts';
import { InputError } from '../../config/errors.ts';
import { failure, type LocalExtension, success } from '../../extensions/index.ts';
import type { MoveContext, ScheduleRequest } from '../context.ts';

const text = { type: 'string' };

const SCHEDULE_ARGUMENTS = {
  type: 'object',
  properties: {
    action: { ...text, enum: ['list', 'create', 'pause', 'unpause', 'delete', 'run_now'] },
    job_id: text,
    recipe: text,
    parameters: { type: 'object' },
    cron_expression: text,
    timezone: text,
  },
  required: ['action'],
};

export function scheduling({ manageSchedules, session }: MoveContext): LocalExtension {
  return {
    tools: [
      {
        name: 'manage_schedule',
        description: 'List schedules, or run a recipe in this channel on one. job_id is the name of the schedule.',
        inputSchema: SCHEDULE_ARGUMENTS,
        readOnly: false,
        harmlessWhen: { action: 'list' },
        // A schedule goes on acting long after the thread that made it.
        alwaysAsks: { when: { action: 'create' }, action: 'creating a schedule' },
        actsAsRequester: true,
        async run(args, { id }) {
          const { run, calls, sources } = session.state;
          if (!run || (run.unattended && args.action !== 'list'))
            return failure('Only a person can change a schedule.');
          const asked = { by: run.requester, requesters: requestersAndEditors(session.state, calls[id]), sources };
          try {
            return success(await manageSchedules(args as unknown as ScheduleRequest, asked, session.thread));
          } catch (error) {
            if (error instanceof InputError) return failure(error.message);
            throw error;
          }
        },
      },
    ],
  };
}
