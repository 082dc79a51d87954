// Loaded into the bot under measurement. On SIGUSR2 it logs the longest stall of the event loop since the last time.
import { monitorEventLoopDelay } from 'node:perf_hooks';

const delays = monitorEventLoopDelay({ resolution: 1 });
delays.enable();

process.on('SIGUSR2', () => {
  console.error(JSON.stringify({ msg: 'stall', ms: delays.max / 1e6 }));
  delays.reset();
});
