// Loaded into Skein, this kills it between the start of a command and its next line, once the command has written four pids.
import processes from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';

const { spawn, execSync } = processes;

processes.spawn = (cmd, args, options) => {
  const child = spawn(cmd, args, options);
  if (!args.join(' ').includes('>>pids')) return child;
  execSync('until [ "$(cat pids | wc -l)" -eq 4 ]; do sleep 0.02; done', { cwd: options.cwd, stdio: 'ignore' });
  process.kill(process.pid, 'SIGKILL');
};
syncBuiltinESMExports();
