// Finds the item of a command line that another program would run as code. In doubt it finds one.

const SHELL = /^((ba|da|a|z|k|mk|c|tc|fi)?sh|pwsh|powershell|cmd)$/;
const INTERPRETER = /^(python[\d.]*|node(js)?|bun|deno|perl|ruby|php|lua|[gmn]?awk|osascript)$/;
/** These hand the value of `-c` to a shell. */
const TAKES_COMMAND = /^(su|runuser|flock|script)$/;
/** These run the command that follows their own options. */
const WRAPPER = /^(env|sudo|doas|nice|nohup|time|timeout|stdbuf|setsid|busybox|xargs|exec|command)$/;
const CODE_FLAG = /^(-[a-z]{0,3}[cep]|-[Er]|--(eval|print|command)|-Command|\/c|eval)$/;
const VALUE_FLAG = /^-[bBcCDEeFgIiJkLlmnOopQRsSuWw]$/;

type HasValue = (item: string) => boolean;
type Finding = number | 'stdin' | undefined;

const programName = (item: string) => (item.split('/').at(-1) ?? '').replace(/\.exe$/i, '').toLowerCase();

/** The index of an item that `hasValue` and is code or a program, or `stdin` if that is where the code comes from. */
export function findScript(run: string[], hasValue: HasValue): Finding {
  const programs = programIndexes(run);
  const findings = run.map((item, index): Finding => {
    const [name, rest] = [programName(item), run.slice(index + 1)];
    const isProgram = programs.includes(index);
    const isCodeOption = /^--(command|eval)=/.test(item) || /^(--command|--eval|-Command)$/.test(run[index - 1] ?? '');
    if (hasValue(item)) return isProgram || isCodeOption ? index : undefined;
    const after = (found: Finding) => (typeof found === 'number' ? index + 1 + found : found);
    if (TAKES_COMMAND.test(name))
      return after(firstIndex(rest, (one, at) => hasValue(one) && /^-[a-z]*c$/.test(rest[at - 1] ?? '')));
    if (name === 'ssh' || (isProgram && /^(watch|eval)$/.test(name)))
      return after(joinedOperand(rest, hasValue, Number(name === 'ssh')));
    // After `-c SCRIPT` a shell's name is only `$0`, and to kubectl "node" is a plain word.
    const isArgument = /^-[a-z]*c$/.test(run[index - 2] ?? '') || name === 'node';
    const runs = isProgram || CODE_FLAG.test(rest[0] ?? '') || !isArgument;
    return runs && (SHELL.test(name) || INTERPRETER.test(name)) ? after(scriptOf(name, rest, hasValue)) : undefined;
  });
  return findings.find((one) => typeof one === 'number') ?? findings.find(Boolean);
}

const firstIndex = (items: string[], test: (item: string, index: number) => boolean) =>
  [...items.keys()].find((index) => test(items[index] as string, index));

/** The first item, each that a wrapper runs, and the one after `exec … --`. */
function programIndexes(run: string[]): number[] {
  const found: number[] = [];
  for (const [index, item] of run.entries()) {
    const previous = run[index - 1] ?? '';
    const isWrapped = WRAPPER.test(programName(run[found.at(-1) ?? -1] ?? ''));
    const isOwn = /^(-|\d|\w+=)/.test(item) || /^-[CgIknsu]$/.test(previous);
    if (index === 0 || (isWrapped && !isOwn) || (previous === '--' && run.slice(0, index).includes('exec')))
      found.push(index);
  }
  return found;
}

/** Up to its script, an interpreter's arguments are its own. */
function scriptOf(name: string, items: string[], hasValue: HasValue): Finding {
  let hasCode = false;
  for (const [index, item] of items.entries()) {
    const previous = items[index - 1] ?? '';
    const isCode = CODE_FLAG.test(previous) && !item.startsWith('-');
    if (name.endsWith('awk') && /^-[vF]$/.test(previous)) continue;
    if (hasValue(item)) return isCode || !hasCode ? index : undefined;
    if (/^(-|-s|\/dev\/stdin)$/.test(item)) return 'stdin';
    if (item.startsWith('-') || CODE_FLAG.test(item)) continue;
    // Only these take more code after their first.
    if (isCode && !/^(perl|ruby|node)/.test(name)) return undefined;
    hasCode ||= isCode;
    const isScript =
      !previous.startsWith('-') || /^-[mf]$/.test(previous) || /\.[a-z]+$|\//.test(item) || name.endsWith('awk');
    if (!isCode && isScript) return undefined;
  }
  return hasCode ? undefined : 'stdin';
}

/** These join their operands into one line for a shell, after `skipped` that are not part of it. */
function joinedOperand(items: string[], hasValue: HasValue, skipped: number): Finding {
  const operands = [...items.keys()].filter(
    (index) => !items[index]?.startsWith('-') && !VALUE_FLAG.test(items[index - 1] ?? ''),
  );
  const start = operands[skipped];
  if (start === undefined) return 'stdin';
  const words = items.slice(start).flatMap((item) => item.split(' '));
  return (
    firstIndex(items, (item, at) => at >= start && hasValue(item)) ??
    ((findScript(words, () => false) && 'stdin') || undefined)
  );
}
