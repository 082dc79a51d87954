// Skein and a Vercel Chat SDK bot that stores nothing, back to back under the load driver in ../shared/bench.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, ROOT } from '../support/process.ts';
import { median, report } from './rig.ts';

const DRIVER = join(ROOT, '../shared/bench');
const ROUNDS = 5;

const faults = (run) =>
  Object.values(run).reduce(
    (sum, phase) => sum + (phase?.unanswered ?? 0) + (phase?.duplicated ?? 0) + (phase?.ackFailedOrOver3s ?? 0),
    0,
  );

/** How each figure is read from a run, and the target for its median. */
const FIGURES = {
  'CPU ms a turn, 50 threads at once': [({ load }) => load.cpuMsPerTurn, ({ ratio }) => ratio <= 0.5],
  'Turns a second': [({ load }) => load.turnsPerSecond, ({ ratio }) => ratio >= 1],
  'Mention to first text, ms': [({ serial }) => serial.firstTextMs.p50, ({ ratio }) => ratio <= 0.96],
  'Time to ready, ms': [({ ready }) => ready.ms, ({ ratio }) => ratio <= 1.2],
  'Idle memory, MiB': [({ idle }) => idle.rssMiB, ({ ratio }) => ratio <= 1.4],
  'Slack calls for a short answer': [({ serial }) => serial.slackCallsPerTurn, ({ skein }) => skein <= 2],
  'Model request, bytes': [({ serial }) => serial.promptBytes, ({ skein }) => skein < 6000],
  'Lost, repeated or acknowledged late': [faults, ({ skein }) => skein === 0],
};

function drive(cwd, options, command) {
  const { dir } = folderWith();
  const files = ['--out', join(dir, 'report.json'), '--log', join(dir, 'bot.log')];
  const args = ['--events-url', 'http://127.0.0.1:3900/slack/events', '--cwd', cwd, ...files, ...options];
  execFileSync(process.execPath, [join(DRIVER, 'bench.mjs'), ...args, '--', process.execPath, ...command], {
    stdio: 'ignore',
  });
  return JSON.parse(readFileSync(join(dir, 'report.json'), 'utf8'));
}

test.skipIf(!existsSync(DRIVER))('against the peer (needs ../shared/bench)', () => {
  const { dir: peer } = folderWith();
  for (const file of ['package.json', 'bot.mjs']) cpSync(join(DRIVER, 'chat-sdk-bot', file), join(peer, file));
  execFileSync('npm', ['install', '--silent'], { cwd: peer });

  const model = ['--env', 'SKEIN_MODEL=compatible/fake', '--env', 'OPENAI_COMPATIBLE_BASE_URL={OPENAI_BASE_URL}'];
  const rounds = Array.from({ length: ROUNDS }, () => ({
    peer: drive(peer, [], ['bot.mjs']),
    skein: drive(folderWith().dir, model, [join(ROOT, 'dist/bin/skein.js'), 'start']),
  }));
  const rows = Object.entries(FIGURES).map(([name, [read, isMet]]) => {
    const [skein, other] = ['skein', 'peer'].map((bot) => median(rounds.map((round) => read(round[bot]))));
    const figures = { skein, peer: other, ratio: skein / other };
    return [name, { ...figures, ratio: figures.ratio || '', met: isMet(figures) }];
  });
  report(`Medians of ${ROUNDS}, on Node ${process.versions.node}`, Object.fromEntries(rows));
  expect(rows.filter(([, { met }]) => !met)).toEqual([]);
  // A median would hide a run that lost work.
  expect(rounds.map(({ skein }) => faults(skein))).toEqual(Array(ROUNDS).fill(0));
});
