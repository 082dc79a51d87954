export const clip = (text: string, max: number): string =>
  text.length <= max ? text : `${text.slice(0, Math.max(0, max - 1)).toWellFormed()}…`;

/** For text that is masked only later, where half of a secret would no longer be found. */
export const clipAtWord = (text: string, max: number): string =>
  text.length <= max ? text : `${text.slice(0, Math.max(0, text.lastIndexOf(' ', max)))}…`;
