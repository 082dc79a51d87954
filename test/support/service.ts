// What `skein start` runs, from source and in this process, with the real adapters and the real clock.
import { sql } from 'kysely';
import { onTestFinished } from 'vitest';
import { loadAdapters } from '../../src/app/adapters.ts';
import { loadConfig } from '../../src/app/config.ts';
import { runService } from '../../src/cli/service.ts';
import { logsIn, variablesWith } from './process.ts';
import { deferred } from './scenario.ts';

const killed = () => Promise.reject(new Error('killed'));

/** Has the shape of `launch(['start'], …)`, but for `child`. */
export function launchService({ dir, env }) {
  const output = { stdout: '', stderr: '' };
  const [stop, assembled, reloader] = [deferred(), deferred(), deferred()];
  let app;
  let isDead = false;
  let isStopping = false;

  async function run() {
    const config = loadConfig(variablesWith(env), dir);
    const mortal = ([name, member]) => [
      name,
      typeof member !== 'function' || ['stop', 'format'].includes(name)
        ? member
        : (...args) => (isDead ? killed() : member(...args)),
    ];
    const real = await loadAdapters(config.env);
    const adapters = real.map((adapter) => Object.fromEntries(Object.entries(adapter).map(mortal)));
    await runService(config, adapters, {
      stopped: stop.promise,
      onHangUp: reloader.resolve,
      onAssembled(made) {
        app = made;
        // A kill here leaves the machine running, so nothing depends on a write having reached the disk.
        if (!app.database.shared) void sql`pragma synchronous = off`.execute(app.database.db);
        assembled.resolve();
      },
      logTo: {
        write(line) {
          if (!isDead) output.stderr += line;
        },
      },
    });
    return { code: isDead ? null : 0, ...output };
  }

  const exited = run();
  exited.catch((error) => {
    output.stderr += `${error.stack}\n`;
  });

  /** After SIGKILL it stores, draws and logs nothing more, not even how its calls ended. */
  async function kill(signal = 'SIGKILL') {
    if (!app) await Promise.race([assembled.promise, exited]);
    if (signal === 'SIGHUP') return (await reloader.promise)();
    if (signal === 'SIGKILL') {
      isDead = true;
      app.database.write = killed;
      app.settings.current.limits.shutdown_grace = 0;
      // Cuts short a grace that has begun. The first stop is the one that closes the queue.
      if (isStopping) app.runtime.stop(0).catch(() => {});
    }
    isStopping = true;
    stop.resolve();
    return exited;
  }

  onTestFinished(() => kill().then(() => {}));
  return { output, exited, kill, logs: () => logsIn(output.stderr) };
}
