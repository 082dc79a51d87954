import { overriddenFiles, readingsOf } from '../../config/file-variables.ts';
import type { Config } from '../../config/load.ts';
import { hasCredentialName } from '../../config/secrets/names.ts';
import { failure, ok, type Result, warning } from './result.ts';

/** Call it last, since only the other checks show which `_FILE` variables are meant for Skein. */
export function checkFiles({ env }: Config): Result[] {
  const read = readingsOf(env).flatMap(({ name, value = '', problem }) => {
    if (problem) return failure('files', problem);
    return /^(["']).*\1$/s.test(value)
      ? warning('files', `${name}_FILE: its text is in quotes, and they are sent as part of the value.`)
      : ok('files', `${name}_FILE`);
  });
  const unread = overriddenFiles(env).filter((name) => hasCredentialName(name) || name === 'DATABASE_URL');
  return [
    ...read,
    ...unread.flatMap((name) => warning('files', `${name}_FILE is not read, since ${name} is set too.`)),
  ];
}
