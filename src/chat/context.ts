import type { Services } from '../agent/index.ts';
import type { ApprovalContext } from '../approval/context.ts';
import type { ConfirmSignIn } from '../extensions/index.ts';
import type { Library } from '../recipes/index.ts';
import type { AuditRecord } from '../session/audit.ts';
import type { FailureOutcome } from './draw/outbox.ts';
import type { RateLimiter } from './draw/rate-limiter.ts';
import type { Adapter } from './port.ts';

/** What the chat side of Skein works with. */
export interface ChatServices extends Services {
  library: Library;
  confirmSignIn: ConfirmSignIn;
  /** Copies a stored record of the audit to the log, where skein.yaml asks for that. */
  onAudited(record: AuditRecord): void;
  /** Told of each failed try at posting or editing a message. */
  onDrawFailure?(platform: string, outcome: FailureOutcome): void;
  /** Told of each input that is given up. */
  onSetAside?(platform: string): void;
}

/** The same, on one platform. */
export interface ChatContext extends ChatServices {
  adapter: Adapter;
  rateLimiter: RateLimiter;
}

export const approvalContext = ({ settings, clock, directory, database }: ChatServices): ApprovalContext => ({
  config: settings.current,
  clock,
  directory,
  database,
});
