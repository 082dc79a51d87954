// Node gives a child sockets, which cannot be opened by name. Scripts write to /dev/stderr and read /dev/stdin, so they get
// real pipes, and a file.
import { execFile } from 'node:child_process';
import { closeSync, constants, openSync, rmSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { makeScratchFolder } from '../scratch-folder.ts';

export interface Streams {
  /** The command's ends: its input, its output and its errors. */
  descriptors: [number, number, number];
  stdout: Socket;
  stderr: Socket;
  /** Once the command has them. Its output ends only when nobody else holds them. */
  closeDescriptors(): void;
}

export async function openStreams(input: string | undefined): Promise<Streams> {
  const folder = makeScratchFolder('skein-');
  try {
    await promisify(execFile)('/bin/sh', ['-c', 'command -p mkfifo out err'], { cwd: folder, env: {} });
    const [out, err] = [openPipe(join(folder, 'out')), openPipe(join(folder, 'err'))];
    const stdin = input === undefined ? openSync('/dev/null', 'r') : openInput(join(folder, 'in'), input);
    const descriptors: Streams['descriptors'] = [stdin, out.writer, err.writer];
    return {
      descriptors,
      stdout: out.reader,
      stderr: err.reader,
      closeDescriptors: () => descriptors.forEach(closeSync),
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function openPipe(path: string): { reader: Socket; writer: number } {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writer = openSync(path, 'w');
  return { reader: new Socket({ fd, writable: false }), writer };
}

/** The file has lost its name before it gets the text, which may be a secret. */
function openInput(path: string, text: string): number {
  const [writer, reader] = [openSync(path, 'w', 0o600), openSync(path, 'r')];
  rmSync(path);
  try {
    writeFileSync(writer, text);
  } finally {
    closeSync(writer);
  }
  return reader;
}
