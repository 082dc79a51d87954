import type { ChatServices } from '../chat/context.ts';
import type { Input } from '../chat/interpret/input.ts';
import type { Runtime } from '../runtime/index.ts';
import type { RunEndings } from './endings.ts';

export interface ApiContext extends ChatServices {
  runtime: Runtime<Input>;
  runEndings: RunEndings;
}

/** What a caller is told in place of an answer, with the HTTP status that goes with it. */
export class Refusal extends Error {
  override name = 'Refusal';
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}
