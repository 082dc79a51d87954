// An MCP server that publishes a folder as numbered releases. Both folders come from the operator's environment:
// no tool takes a path, so nothing said in chat can choose what is published.
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import { describeChanges } from './changes.mjs';
import { currentRelease, publish, readRelease, releaseNumbers, rollback } from './releases.mjs';

const MAX_LISTED = 20;

const root = resolve(process.env.SKEIN_DATA_DIR || '.skein', 'site');
const source = resolve(process.env.SKEIN_SITE_DIR || fileURLToPath(new URL('sample', import.meta.url)));

/**
 * @param {string} text For people.
 * @param {Record<string, unknown>} structuredContent For later steps of a recipe.
 */
const result = (text, structuredContent) => ({
  content: [{ type: /** @type {const} */ ('text'), text }],
  structuredContent,
});

/**
 * @param {number} number
 * @param {string} noun
 */
const count = (number, noun) => `${number} ${noun}${number === 1 ? '' : 's'}`;

serveStdio(() => {
  const server = new McpServer({ name: 'site', version: '1.0.0' }, { capabilities: { logging: {} } });

  server.registerTool(
    'status',
    {
      description: 'Says which release of the site is current. `current` is 0 before the first release.',
      annotations: { readOnlyHint: true },
    },
    () => {
      const current = currentRelease(root);
      if (!current) return result('Nothing is published yet.', { current });
      const release = readRelease(root, current);
      return result(`Release ${current} is current: ${release.note}`, { current, ...release });
    },
  );

  server.registerTool(
    'list_releases',
    {
      description: `Lists the latest ${MAX_LISTED} releases of the site, newest first.`,
      annotations: { readOnlyHint: true },
    },
    () => {
      const current = currentRelease(root);
      const numbers = releaseNumbers(root);
      const releases = numbers.slice(0, MAX_LISTED).map((number) => readRelease(root, number));
      const listed = releases.map(
        ({ release, note }) => `${release}${release === current ? ', current' : ''} (${note})`,
      );
      const text = numbers.length ? `${count(numbers.length, 'release')}: ${listed.join('; ')}.` : 'No releases yet.';
      return result(text, { current, total: numbers.length, releases });
    },
  );

  server.registerTool(
    'changes',
    {
      description: 'Shows how the site folder differs from the current release.',
      annotations: { readOnlyHint: true },
    },
    async () => ({ content: [{ type: /** @type {const} */ ('text'), text: await describeChanges(root, source) }] }),
  );

  server.registerTool(
    'publish',
    {
      description: 'Copies the site folder into a new numbered release and makes it the current one.',
      inputSchema: z.strictObject({
        note: z.string().trim().min(1).max(500).describe('What changed in this release.'),
        expected_current: z.int().min(0).optional().describe('Refuse unless this release is current; 0 for none.'),
      }),
      annotations: { readOnlyHint: false, destructiveHint: false },
    },
    async ({ note, expected_current }, { mcpReq }) => {
      const progressToken = mcpReq._meta?.progressToken;
      const published = await publish(root, {
        source,
        note,
        expectedCurrent: expected_current,
        signal: mcpReq.signal,
        onSkipped: (file) => mcpReq.log('warning', `Left out ${file}`),
        async onCopied(file, progress, total) {
          await mcpReq.log('info', `Copied ${file}`);
          if (progressToken === undefined) return;
          const params = { progressToken, progress, total, message: file };
          await mcpReq.notify({ method: 'notifications/progress', params });
        },
      });
      const path = join(root, 'current');
      const text = `Published release ${published.release} (${count(published.files, 'file')}) at ${path}.`;
      return result(text, { ...published, path });
    },
  );

  server.registerTool(
    'rollback',
    {
      description: 'Makes an existing release the current one. No release is deleted.',
      inputSchema: z.strictObject({ to: z.int().min(1).describe('The number of the release.') }),
      annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true },
    },
    async ({ to }, { mcpReq }) => {
      const switched = await rollback(root, to, mcpReq.signal);
      const { previous } = switched;
      const text =
        previous === to ? `Release ${to} is already current.` : `Switched from release ${previous} to ${to}.`;
      return result(text, switched);
    },
  );

  return server;
});
