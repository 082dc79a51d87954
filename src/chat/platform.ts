import type { Services } from '../agent/index.ts';
import type { Library } from '../recipes/index.ts';
import type { Directory } from './directory.ts';
import type { Fate } from './draw/canvas.ts';
import type { Traffic } from './draw/traffic.ts';
import type { Adapter } from './port.ts';

/** What the chat side of Skein works with. */
export interface Chat extends Services {
  directory: Directory;
  library: Library;
  /** Told of each failed try at posting or editing a message. */
  onUndrawn?(platform: string, fate: Fate): void;
  /** Told of each input that is given up. */
  onSetAside?(platform: string): void;
}

/** The same, on one platform. */
export interface Platform extends Chat {
  adapter: Adapter;
  traffic: Traffic;
}
