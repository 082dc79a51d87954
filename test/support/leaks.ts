// Looks for a value wherever it must never be, in the forms that programs write it in.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

function spellingsOf(value) {
  const bytes = Buffer.from(value);
  const inBase64 = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(4, -4),
  );
  const inJson = JSON.stringify(value).slice(1, -1);
  const inJsonTwice = JSON.stringify(inJson).slice(1, -1);
  return [value, inJson, inJsonTwice, encodeURIComponent(value), bytes.toString('hex'), ...inBase64];
}

/** The names of those `places` that hold the value. Each is bytes, text or JSON data. */
export const placesWith = (value, places) =>
  Object.keys(places).filter((name) => {
    const place = places[name];
    const bytes = Buffer.from(typeof place === 'string' || Buffer.isBuffer(place) ? place : JSON.stringify(place));
    return [...spellingsOf(value), Buffer.from(value, 'utf16le')].some((one) => bytes.includes(one));
  });

/** Every file under a folder, by its path there. */
export const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .map((path) => [path.slice(folder.length + 1), readFileSync(path)]),
  );

/** All that a core has shown, told its model and stored. */
export const exitsOf = (t) => ({
  chat: [t.fake.drawn, t.fake.ephemerals, t.fake.views, t.fake.files.map(({ content }) => `${content}`)],
  model: t.model.requests,
  ...filesIn(t.app.settings.current.dataDir),
});
