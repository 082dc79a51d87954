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

/** With no zone to fall back on, the model must name one before anyone is asked to approve. */
const ARGUMENTS_WITH_ZONE = {
  ...SCHEDULE_ARGUMENTS,
  if: { properties: { action: { const: 'create' } } },
  // biome-ignore lint/suspicious/noThenProperty: it is a keyword of JSON Schema.
  then: { required: ['timezone'] },
};

const DESCRIPTION =
  'List schedules, or run a recipe in this channel on one. job_id is the name of the schedule. cron_expression is local time in timezone, an IANA name, so do not convert it to UTC.';

export function scheduling({ manageSchedules, session }: MoveContext): LocalExtension {
  const timezone = session.state.timeZones[session.state.run?.requester.id ?? ''];
  return {
    tools: [
      {
        name: 'manage_schedule',
        description: `${DESCRIPTION} ${timezone ? "timezone defaults to the asker's." : 'create needs timezone. Ask for it, and do not guess.'}`,
        inputSchema: timezone ? SCHEDULE_ARGUMENTS : ARGUMENTS_WITH_ZONE,
        // Filled in before the gate, so that the card shows it.
        complete: (args) => (args.action === 'create' && !args.timezone && timezone ? { ...args, timezone } : args),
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
