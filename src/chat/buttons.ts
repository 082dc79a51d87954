import { type ButtonTarget, type Verb, verbId, verbWithId } from '../approval/press.ts';
import type { Button } from './port.ts';

const WITH_FORM: Verb[] = [
  'denyWithReason',
  'giveReason',
  'edit',
  'glass',
  'approveBlind',
  'skipCleanUp',
  'confirmCleanUp',
  'markHandled',
  'runAgain',
  'reply',
  'answer',
  'code',
  'fill',
  'run',
];

export function encodeTarget({
  verb,
  session = '',
  subject = '',
  version = 0,
  tag = '',
}: Partial<ButtonTarget>): string {
  const mark = WITH_FORM.some((one) => one === verb) ? '?' : '';
  return mark + [verb && verbId(verb), session, subject, version, tag].join('|');
}

export function decodeTarget(id: string): ButtonTarget | undefined {
  const [name, session = '', subject = '', version, tag = ''] = id.replace(/^\?/, '').split('|');
  const verb = verbWithId(name);
  return verb && /^([cr]?[\d.]+)?$/.test(subject)
    ? { verb, session, subject, version: Number(version), tag }
    : undefined;
}

export const button = (label: string, target: Partial<ButtonTarget>, style?: Button['style']): Button => ({
  id: encodeTarget(target),
  label,
  ...(style && { style }),
});
