import { Command, CommanderError, Option } from 'commander';
import { nameOfPlatform, PLATFORMS } from '../app/platforms.ts';
import { InputError, messageOf } from '../config/errors.ts';
import { VERSION } from '../config/files.ts';
import { EXIT } from './exit.ts';

const collect = (value: string, earlier: string[] = []) => [...earlier, value];
const PARAM = ['-p, --param <key=value>', 'a value for one parameter; give it once for each', collect] as const;

/** The commands that connect to anything. `doctor` does too, and checks the network's settings by itself. */
const ONLINE = ['start', 'chat', 'playground', 'run', 'eval', 'policy', 'disconnect', 'clean-up'];

/** Carries out one command line, and resolves with its exit code. */
export async function runCommand(args: string[]): Promise<number> {
  let code = EXIT.done;
  try {
    await createProgram((ended) => {
      code = ended;
    }).parseAsync(args, { from: 'user' });
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.badInput;
    console.error(error instanceof InputError ? error.message : `Skein failed: ${messageOf(error)}`);
    if (process.env.LOG_LEVEL === 'debug') console.error(error);
    return error instanceof InputError ? EXIT.badInput : EXIT.failed;
  }
}

/** Each command loads its own code, so that none waits for another's. */
function createProgram(onEnd: (code: number) => void): Command {
  const exitWith =
    <Args extends unknown[]>(run: (...args: Args) => Promise<number>) =>
    (...args: Args) =>
      run(...args).then(onEnd);

  const program = new Command('skein')
    .description('A self-hosted agent for team chat.')
    .version(VERSION)
    .showHelpAfterError('Add --help for usage.')
    .exitOverride()
    .hook('preSubcommand', async (_program, command) => {
      if (!ONLINE.includes(command.name())) return;
      const [{ useNetwork }, { readEnv }] = await Promise.all([
        import('../app/network.ts'),
        import('../config/environment.ts'),
      ]);
      await useNetwork(readEnv('.env', process.env));
    });

  program
    .command('start')
    .description('serve every platform that has tokens; with none, chat in this terminal')
    .option('--restored', 'the database comes from a backup, so its open runs wait for a person')
    .action(exitWith(async (options) => (await import('./start.ts')).start(options)));

  program
    .command('chat')
    .description('chat in this terminal')
    .action(exitWith(async () => (await import('./chat.ts')).chat()));

  program
    .command('playground')
    .description('chat in a browser on this machine, as pretend people')
    .option('--port <number>', 'the port to listen on; by default a free one')
    .action(exitWith(async (options) => (await import('./playground.ts')).playground(options)));

  program
    .command('run')
    .description('run one recipe, without chat')
    .argument('<recipe>', 'a name or a path')
    .option(...PARAM)
    .option('-y, --yes', 'approve what this user may approve')
    .option('--json', 'print the events, one a line')
    .addOption(new Option('--remote <url>', 'run it on that Skein, with the token in SKEIN_TOKEN').conflicts('yes'))
    .option('--requester <name>', 'with --remote: whose work this is')
    .option('--reason <text>', 'with --remote: why, for its approvers')
    .action(
      exitWith(async (recipe, options) => {
        if (options.remote !== undefined) return (await import('./remote.ts')).runRemote(recipe, options);
        if (options.requester ?? options.reason)
          throw new InputError('--requester and --reason work only with --remote.');
        return (await import('./run.ts')).run(recipe, options);
      }),
    );

  program
    .command('runs')
    .description('list the runs, newest first')
    .option('--open', 'only those that have not ended, or need attention')
    .option('--recipe <name>', 'only this recipe')
    .option('--user <id>', 'only what this person or caller asked for')
    .option('--since <time>', 'a date, a time, or a span such as 7d')
    .option('--json', 'one JSON object a line')
    .action(exitWith(async (options) => (await import('./runs.ts')).runs(options)));

  const init = program
    .command('init')
    .description('write skein.yaml, .env and a starter recipe, and overwrite nothing')
    .option('--model <provider/model>', 'the model to use')
    .option('--platform <names>', `${PLATFORMS.map(nameOfPlatform).join(', ')}, both or none`);
  for (const platform of PLATFORMS.filter((one) => one.init.appId))
    init.option(`--${nameOfPlatform(platform)}-app-id <id>`, 'for the invite link');
  init
    .option(
      '--import <file>',
      "take extensions from goose's config.yaml or an mcpServers JSON; may be given again",
      collect,
    )
    .option('-y, --yes', 'ask nothing, and take the defaults')
    .action(exitWith(async (options) => (await import('./init.ts')).init(options)));

  program
    .command('doctor')
    .description('check the whole set-up, and say how to fix what is wrong')
    .option('--live <channel>', 'instead, try the real platform in a thread there, such as slack:C0123, and the model')
    .option('--wait <time>', 'with --live: how long to wait for the click, and for the form; by default 2m')
    .action(
      exitWith(async (options) => {
        if (options.live !== undefined) return (await import('./live.ts')).live(options);
        if (options.wait !== undefined) throw new InputError('--wait works only with --live.');
        return (await import('./doctor.ts')).doctor();
      }),
    );

  program
    .command('manifest')
    .description('print the Slack app manifest for this configuration')
    .option('--url <url>', "for HTTP: Skein's public address; by default SKEIN_PUBLIC_URL, if a signing secret is set")
    .option('--agent', "declare the app an agent, for Slack's own status and stop control")
    .action(exitWith(async (options) => (await import('./manifest.ts')).manifest(options)));

  const recipe = program.command('recipe').description('check or render recipes');

  recipe
    .command('check')
    .description('check recipe files, or the recipes in folders')
    .argument('<paths...>')
    .action(exitWith(async (paths) => (await import('./recipe.ts')).check(paths)));

  recipe
    .command('render')
    .description('print a recipe with its values in it')
    .argument('<file>', 'a path or a name')
    .option(...PARAM)
    .option('--json', 'print JSON, not YAML')
    .action(exitWith(async (file, options) => (await import('./recipe.ts')).render(file, options)));

  program
    .command('trace')
    .description("print a session's timeline")
    .argument('[session]', 'its id, or the start of it; by default the latest')
    .option('--json', 'print the events, one a line, with the schemas that the model saw')
    .action(exitWith(async (session, options) => (await import('./trace.ts')).trace(session, options)));

  program
    .command('eval')
    .description('run a recipe on some cases, and score it from outside')
    .argument('<cases>', 'a YAML file of cases')
    .option('--repeat <n>', 'run each case this many times')
    .action(exitWith(async (cases, options) => (await import('./eval.ts')).evaluate(cases, options)));

  program
    .command('audit')
    .description('print who asked for what, who approved it, and what ran')
    .option('--since <time>', 'a date, a time, or a span such as 7d')
    .option('--until <time>', 'the same; a date includes its whole day')
    .option('--changes', 'one row for each write that was sent')
    .option('--user <id>', 'only what this person asked for or did')
    .option('--tool <name>', 'only this tool; * stands for any text')
    .option('--recipe <name>', 'only this recipe')
    .option('--json', 'one JSON record a line')
    .option('--csv', 'CSV, safe to open in a spreadsheet')
    .action(exitWith(async (options) => (await import('./audit.ts')).audit(options)));

  program
    .command('test')
    .description('check rules and runbooks against cases, with no chat, model, server or waiting')
    .argument('<path...>', 'files of cases, or folders with *.test.yaml')
    .option('--junit [file]', 'write a JUnit report, by default to junit.xml')
    .action(exitWith(async (paths, options) => (await import('./test.ts')).test(paths, options)));

  const policy = program.command('policy').description('see what the rules decide');

  policy
    .command('list')
    .description('show who can approve each known tool')
    .option('--strict', 'exit with 1 if a rule has a fault')
    .action(exitWith(async (options) => (await import('./policy.ts')).list(options)));

  policy
    .command('explain')
    .description('show the decision for one call, and the rules behind it')
    .argument('<tool>')
    .option('--args <json>', "the call's arguments")
    .option('--user <id>', 'who asks, such as slack:U0123')
    .option('--channel <id>', 'where, such as slack:C0123')
    .option('--recipe <name>', 'the recipe that makes the call')
    .option('--at <time>', 'when, such as 2026-03-01T09:30; by default now')
    .option('--during <freeze>', 'a freeze to take as on; may be given again', collect)
    .option('--after <source>', 'a tool whose result the thread has read, or outside; may be given again', collect)
    .action(exitWith(async (tool, options) => (await import('./policy.ts')).explain(tool, options)));

  program
    .command('disconnect')
    .description("forget and revoke an extension's OAuth sign-in")
    .argument('<extension>')
    .option('--user <id>', 'whose, where each person signs in')
    .action(exitWith(async (extension, options) => (await import('./disconnect.ts')).disconnect(extension, options)));

  program
    .command('clean-up')
    .description("try again the clean-up of a terminal's run that needs attention; with no session, list those runs")
    .argument('[session]', "the run's session")
    .option('--handled <reason>', 'mark it as handled instead')
    .option('--yes', 'approve what this user may approve')
    .action(exitWith(async (session, options) => (await import('./clean-up.ts')).cleanUp(session, options)));

  program
    .command('backup')
    .description('copy the SQLite database, safely while Skein runs')
    .argument('[file]', 'where to write the copy')
    .action(exitWith(async (file) => (await import('./backup.ts')).backup(file)));

  return program;
}
