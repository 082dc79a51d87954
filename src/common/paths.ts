import { relative, sep } from 'node:path';

/** By their spelling. Links are the caller's to resolve. */
export const isWithin = (folder: string, path: string): boolean => relative(folder, path).split(sep)[0] !== '..';
