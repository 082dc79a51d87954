import { variablesOf } from '../environment.ts';
import { edit, read, shareFile, tree, write } from './files.ts';
import { MOUNT_POINT } from './folder.ts';
import { findBubblewrap, isConfined } from './sandbox.ts';
import { shell } from './shell.ts';
import type { Builtin, BuiltinSetup } from './tool.ts';

const FOLDER =
  'You have a working folder of your own. Give paths relative to it. Use share_file to hand a file to people.';

export async function developer({ extension, options }: BuiltinSetup): Promise<Builtin> {
  const variables = Object.keys(variablesOf(extension, options.env));
  const sandboxed = extension.sandbox !== 'none';
  const problem = sandboxed ? (await findBubblewrap(options.env)).problem : undefined;
  // Once a command can reach something, so can a file that it will run.
  const harmless = isConfined(extension);

  const notes = [
    FOLDER,
    problem && `There is no shell: ${problem}. Say so if the task needs one.`,
    sandboxed &&
      !problem &&
      `Commands run in a sandbox that shows the folder at ${MOUNT_POINT} and keeps nothing else.`,
    sandboxed && !problem && !extension.network && 'It has no network.',
    variables.length > 0 && `Commands have these environment variables: ${variables.join(', ')}.`,
  ];
  return {
    instructions: notes.filter(Boolean).join(' '),
    tools: [
      { ...shell, harmless, hidden: problem },
      { ...write, harmless },
      { ...edit, harmless },
      read,
      tree,
      shareFile,
    ],
  };
}
