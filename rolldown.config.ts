import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig } from 'rolldown';

const readPackage = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
/** Nearly every start loads these. Joined, they also share one copy of zod. */
const JOINED =
  /^(kysely|zod|yaml|nunjucks|marked|diff|keyv|croner|commander|dotenv|magic-bytes\.js|@(exodus|slack|ai-sdk|modelcontextprotocol)\/.*)$/;
const installed = Object.keys(readPackage('.').dependencies).filter((name) => !JOINED.test(name));
const packageOf = (specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)?.[0];

/** The licences of the packages that are joined in, which must travel with their code. */
const licences = {
  name: 'licences',
  generateBundle() {
    const folders = [...this.getModuleIds()].flatMap((id) => /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? []);
    const notices = [...new Set(folders)].map((folder) => {
      const { name, version, license } = readPackage(folder);
      const files = readdirSync(folder).filter((file) => /^(licen[sc]e|notice)(\.\w+)?$/i.test(file));
      const texts = files.map((file) => readFileSync(join(folder, file), 'utf8'));
      return [`${name} ${version} (${license})`, ...texts].join('\n\n');
    });
    this.emitFile({ type: 'asset', fileName: 'LICENSES.txt', source: [...new Set(notices)].sort().join('\n\n\n') });
  },
};

// Node takes about a millisecond to load a module, so Skein's own, and those that every start loads, are joined into a few files.
// So is whatever Skein imports from devDependencies: installed whole, the cloud providers would add some 95 MiB.
export default defineConfig({
  input: { skein: 'dist/src/cli/main.js' },
  platform: 'node',
  // A joined package keeps its own versions of what it imports.
  external: (name, importer) => !importer?.includes('/node_modules/') && installed.includes(packageOf(name)),
  plugins: [licences],
  // V8 keeps the source in memory, comments too, and at twice the size if one character of a file is not Latin-1.
  output: { dir: 'dist/bin', cleanDir: true, charset: 'ascii', comments: false },
});
