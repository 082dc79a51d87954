// Finds the item of a command line that another program would run as code.

const SHELL = /^((ba|da|a|z|k|mk|c|tc|fi)?sh|pwsh|powershell|cmd)$/;
const INTERPRETER = /^(python[\d.]*|node(js)?|bun|deno|perl|ruby|php|lua|[gmn]?awk|osascript|su|runuser)$/;
/** These run the command that follows their own options. */
const WRAPPER = /^(env|sudo|doas|nice|nohup|time|timeout|stdbuf|setsid|busybox|xargs|exec|command)$/;
/** These join their operands into one line for a shell, after so many that are not part of it. */
const JOINS_AFTER = new Map([
  ['ssh', 1],
  ['watch', 0],
  ['eval', 0],
]);
const CODE_FLAG = /^(-[a-z]*[cep]|-[Er]|--(eval|print|command)|-Command|\/c|eval)$/;
const VALUE_FLAG = /^([-+][a-z]*[oO]|-[WXIFvu]|--(rcfile|require|import|user))$/;
const SSH_VALUE_FLAG = /^-[bBcDEeFIiJLlmOopQRSWw]$/;

const programName = (item: string) => (item.split('/').at(-1) ?? '').replace(/\.exe$/i, '').toLowerCase();

/** The index of an item that `hasValue` and is code or a program, or `stdin` if that is where the code comes from. */
export function findScript(run: string[], hasValue: (item: string) => boolean): number | 'stdin' | undefined {
  let expectsProgram = true;
  let readsStdin = false;
  for (const [index, item] of run.entries()) {
    const name = programName(item);
    const previous = run[index - 1] ?? '';
    const isWrappersOwn = index > 0 && (/^(-|\d|\w+=)/.test(item) || VALUE_FLAG.test(previous));
    const isProgram: boolean = expectsProgram && !isWrappersOwn;
    if (hasValue(item) && (isProgram || (expectsProgram && previous === '-S'))) return index;
    // Elsewhere a word such as "node" may be a plain argument, as it is to kubectl.
    const mayRun = isProgram || previous === '--';
    const rest = run.slice(index + 1);
    let found: number | 'stdin' | undefined;
    // After `-c SCRIPT`, the word is only the script's `$0`.
    const isShell =
      SHELL.test(name) && (mayRun || !/^-[a-z]*c$/.test(run[index - 2] ?? '') || CODE_FLAG.test(rest[0] ?? ''));
    if (isShell || (INTERPRETER.test(name) && (mayRun || CODE_FLAG.test(rest[0] ?? ''))))
      found = scriptOf(rest, hasValue, /^(perl|ruby|node|su$|runuser)/.test(name));
    else if (mayRun && JOINS_AFTER.has(name)) found = joinedOperand(rest, hasValue, JOINS_AFTER.get(name) ?? 0);
    if (typeof found === 'number') return index + 1 + found;
    readsStdin ||= found === 'stdin';
    if (isProgram) expectsProgram = WRAPPER.test(name);
  }
  return readsStdin ? 'stdin' : undefined;
}

/** Up to its script, an interpreter's arguments are its own. `takesMore`: it takes code from more than one flag. */
function scriptOf(items: string[], hasValue: (item: string) => boolean, takesMore: boolean) {
  let hasCode = false;
  for (const [index, item] of items.entries()) {
    const previous = items[index - 1] ?? '';
    const isCode = CODE_FLAG.test(previous);
    if (hasValue(item)) return isCode || !hasCode || item.startsWith('-') ? index : undefined;
    if (item === '-' || item === '-s') return 'stdin';
    if (/^[-+]/.test(item) || CODE_FLAG.test(item) || VALUE_FLAG.test(previous)) continue;
    if (!takesMore || !(isCode || (CODE_FLAG.test(items[index + 1] ?? '') && /^\w+$/.test(item)))) return undefined;
    hasCode ||= isCode;
  }
  return hasCode ? undefined : 'stdin';
}

function joinedOperand(items: string[], hasValue: (item: string) => boolean, skipped: number) {
  const operands = [...items.keys()].filter(
    (index) => !items[index]?.startsWith('-') && !SSH_VALUE_FLAG.test(items[index - 1] ?? ''),
  );
  const start = operands[skipped];
  return start === undefined ? 'stdin' : [...items.keys()].find((at) => at >= start && hasValue(items[at] ?? ''));
}
