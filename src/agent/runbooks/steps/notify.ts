import type { NotifyStep } from '../../../recipes/index.ts';
import { postNote } from '../notes.ts';
import type { Beginning, StepEvents } from './beginning.ts';

export async function startNotify(_step: NotifyStep, { context, agent, about }: Beginning): Promise<StepEvents> {
  const settled = await postNote(context, agent, about);
  return () => [settled, { type: 'step_ended', ...about, status: 'done' }];
}
