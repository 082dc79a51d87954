import type { Draft, Event } from '../session/events.ts';
import type { Change, LiveUpdate, Session, Thread } from '../session/session.ts';
import type { State } from '../session/state.ts';

/** What the runtime is handed, so that it need know nothing of chat. */
export interface ChatBridge<Input> {
  /** Gives an input that any release stored the shape that it has today. */
  upgrade(stored: Input): Input;
  /** Clicks are `urgent`, and may pass a slow input before them. So may a `veto`, and nothing new starts while it waits. */
  priorityOf(input: Input): 'slow' | 'urgent' | 'veto';
  /** Says what an input means. After a throw it is asked again, a few times. */
  interpret(input: Input, session: OpenSession, context: InterpretContext<Input>): Promise<Change>;
  /** What to say of an input that is set aside. */
  abandon(input: Input, session: OpenSession, reason: string): Promise<Draft[]>;
  present(deps: PresenterDeps): Presenter;
}

export interface InterpretContext<Input> {
  /** Aborts when a veto waits behind this input, which must then not wait out a rate limit. */
  hurry: AbortSignal;
  earlier: UnreadInputs<Input>;
  /** Aborts when the input has been withdrawn, or its worker has ended. */
  signal: AbortSignal;
}

/** The slow inputs that an urgent one has passed, as long as they have no events. */
export interface UnreadInputs<Input> {
  list(): Input[];
  /** Call it inside a `Change`. The inputs that it returns are consumed with that change, and have no effect. */
  withdraw(test: (input: Input) => boolean): Input[];
}

export interface OpenSession extends Session {
  /** Gives a slash command's session its thread. */
  bind(place: Pick<Thread, 'thread' | 'private'>): Promise<void>;
  isReadable: Presenter['isReadable'];
  /** The whole log. */
  events(): Promise<Event[]>;
  /** The worker before this one died, so its last acts may or may not have taken effect. */
  recovered: boolean;
}

export interface PresenterDeps {
  thread: Thread;
  /** What `Presenter.snapshot` last returned. */
  drawing: string | null;
  recovered: boolean;
  getBlob: Session['getBlob'];
  /** Call before each act on the platform. Rejects if the thread may have passed to another replica. */
  confirm(): Promise<void>;
  /** Stores the snapshot, and confirms as `confirm` does. */
  save(): Promise<void>;
  /** Call when `Presenter.idle` may have changed. */
  changed(): void;
}

export interface Presenter {
  /** Sees each event at least once, with the state just after it. */
  onEvent(event: Event, state: State): void;
  onLive(live: LiveUpdate): void;
  /** The log has been read up to `state`, so drawing may begin. */
  start(state: State): void;
  /** Whether all of a call's card can be read in a channel. Nothing while the rest of it is on its way. */
  isReadable(call: string, revision: number, channel: string): boolean | undefined;
  deliveryOf: Session['deliveryOf'];
  idle(): boolean;
  snapshot(): string;
  /** Draws no more. Resolves when the call in flight has ended. */
  stop(): Promise<void>;
}
