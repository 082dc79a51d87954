import { randomInt } from 'node:crypto';
import type { CodeRefusal, ManagerOptions } from '../types.ts';
import { encryptedRecord, randomId } from './vault.ts';

/** With no vowels a code spells no word, and no letter can be taken for a digit. */
const LETTERS = 'BCDFGHJKLMNPQRSTVWXZ';
const HALF = `[${LETTERS}]{4}`;
const ALONE = new RegExp(`^\\W{0,4}(${HALF})\\W{0,3}(${HALF})\\W{0,4}$`, 'i');
const IN_A_SENTENCE = new RegExp(`\\b(${HALF})-(${HALF})\\b`);

const CODE_MS = 600_000;
const GUESSES = [1, 2, 3, 4, 5];
/** For words such as HTTP-GRPC. They are counted too, since each tells its author that it was not the code. */
const LOOK_ALIKES = [6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/** The code that a text holds, as the page shows it. */
export const codeIn = (text: string): string | undefined =>
  (ALONE.exec(text.trim()) ?? IN_A_SENTENCE.exec(text))?.slice(1).join('-').toUpperCase();

/** Keeps values under codes, for one person each. Everything is in the store, so any replica can take a code. */
export function createCodes<Waiting>(options: ManagerOptions) {
  /** Holds an id that a person's codes share. They all end when it is removed. */
  const batchRecord = (user: string) => encryptedRecord<string>(options, 'codes', user);
  const codeRecord = (batch: string, code?: string) => encryptedRecord<Waiting>(options, 'code', batch, code);
  /** A guess is made by removing one of these, which only one caller can do. */
  const guessRecord = (batch: string, guess: number) => encryptedRecord<true>(options, 'guess', batch, guess);

  /** A code with a slip in it still has one half right. */
  const halfRecords = (batch: string, code = '') =>
    code.split('-').map((half, index) => encryptedRecord<true>(options, 'half', batch, index, half));

  async function takeGuess(batch: string, guesses = GUESSES): Promise<number | undefined> {
    for (const guess of guesses) if (await guessRecord(batch, guess).remove()) return guess;
    return undefined;
  }

  async function isLookAlike(batch: string, typed: string): Promise<boolean> {
    const halves = await Promise.all(halfRecords(batch, codeIn(typed)).map((record) => record.read()));
    return !halves.some(Boolean) && (await takeGuess(batch, LOOK_ALIKES)) !== undefined;
  }

  return {
    async issue(user: string, value: Waiting): Promise<string> {
      const half = () => Array.from({ length: 4 }, () => LETTERS[randomInt(LETTERS.length)]).join('');
      const code = `${half()}-${half()}`;
      const batch = (await batchRecord(user).read()) ?? randomId();
      for (const guess of [...GUESSES, ...LOOK_ALIKES]) await guessRecord(batch, guess).write(true, CODE_MS);
      for (const record of halfRecords(batch, code)) await record.write(true, CODE_MS);
      await codeRecord(batch, code).write(value, CODE_MS);
      await batchRecord(user).write(batch, CODE_MS);
      return code;
    },

    /** A code works once. */
    async redeem(user: string, typed: string, inChat = false): Promise<{ value: Waiting } | CodeRefusal> {
      const batch = await batchRecord(user).read();
      if (batch && inChat && (await isLookAlike(batch, typed))) return 'none';
      const guess = batch && (await takeGuess(batch));
      if (!batch || !guess) return 'none';
      const record = codeRecord(batch, codeIn(typed));
      const value = await record.read();
      if (value && (await record.remove())) {
        await guessRecord(batch, guess).write(true, CODE_MS);
        return { value };
      }
      if (guess < GUESSES.length) return 'wrong';
      await batchRecord(user).remove();
      return 'spent';
    },
  };
}
