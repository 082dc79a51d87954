#!/usr/bin/env node
import { runCommand } from './program.ts';

// A reader that has had enough, such as `head`, is no error, and must not cut a run short.
process.stdout.on('error', () => {});

process.exitCode = await runCommand(process.argv.slice(2));

// The SDKs leave timers behind, so the process is ended once its output has drained.
process.stderr.write('', () => process.stdout.write('', () => process.exit()));
