import { expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config.ts';
import { PLATFORMS } from '../../src/app/platforms.ts';
import { withVariables } from '../../src/config/file-variables.ts';
import { createSecrets } from '../../src/config/secrets/index.ts';
import { variablesOf } from '../../src/extensions/environment.ts';
import { folderWith } from '../support/process.ts';

test.each(PLATFORMS.flatMap(({ variables }) => variables.secret))('%s is masked, and no extension gets it', (name) => {
  // By its shape alone, this value would pass for a file's path.
  const config = loadConfig({ [name]: './some.value' }, folderWith({ 'skein.yaml': 'mode: auto' }).dir);
  for (const env of [config.env, config.reread().env, withVariables(config.env, { PORT: '1' })]) {
    expect(createSecrets(env).mask('it is ./some.value')).toBe('it is [secret]');
    for (const key of [name, name.toLowerCase(), `${name}_FILE`])
      expect(() => variablesOf({ env_keys: [key] }, env)).toThrow("is Skein's own");
  }
});
