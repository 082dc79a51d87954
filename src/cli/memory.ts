import { setFlagsFromString } from 'node:v8';

const V8_DEFAULT = 2;

/** Keeps V8 from taking memory at start-up that an idle process would never give back. */
export function limitStartupMemory(): void {
  // Loading modules would grow the young generation by some 25 MiB.
  setFlagsFromString('--semi-space-growth-factor=1');
  // The only WebAssembly here is undici's HTTP parser, and optimising it leaves some 7 MiB behind.
  setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering');
}

/** Once start-up is over, the young generation grows only under load. */
export const releaseYoungHeap = (): void => setFlagsFromString(`--semi-space-growth-factor=${V8_DEFAULT}`);
