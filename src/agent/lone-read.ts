// A read that nobody need be asked about: a token's, or that of a form's list. It passes the gate's own checks, in a session that is never stored.

import type { Extension } from '../config/extension.ts';
import type { ToolResult } from '../extensions/index.ts';
import { type AuditRecord, auditRecord } from '../session/audit.ts';
import type { ToolCall } from '../session/calls.ts';
import { type Args, type Draft, type DraftOf, EVENT_VERSION, type Event } from '../session/events.ts';
import { fold } from '../session/fold.ts';
import { channelOf, type Thread } from '../session/session.ts';
import { mainAgent, nextCallId } from '../session/state.ts';
import { insertAudit } from '../store/audit.ts';
import { examine } from './calls/examine.ts';
import { createMoveContext, type Services } from './context.ts';
import { type Asking, unlistedArgument } from './live-options.ts';
import { unstoredSession } from './tools/listing.ts';
import { openTools } from './tools/open.ts';

export interface LoneRead {
  thread: Thread;
  request: DraftOf<'recipe_requested'>;
  extension: Extension;
  tool: string;
  args: Args;
  signal: AbortSignal;
}

/** A run that has just begun. `take` adds an event to it, and gives that event's records for the audit. */
function beginAlone(services: Services, thread: Thread, request: DraftOf<'recipe_requested'>, signal?: AbortSignal) {
  const session = unstoredSession(thread);
  const { state } = session;
  const context = createMoveContext(services, session, signal);

  function take(draft: Draft): AuditRecord[] {
    const event = { v: EVENT_VERSION, seq: state.seq + 1, at: services.clock.now(), actor: 'skein', ...draft } as Event;
    const record = auditRecord(event, state, thread);
    fold(state, event);
    return record ? [services.secrets.maskData(record)] : [];
  }

  take(request);
  take({ type: 'run_started', requester: request.from });
  return { context, take, viewer: request.trigger ? '' : request.from.id };
}

/** For fetching a recipe's lists before it has a run, with the rights that the run would have. Each call is audited. */
export function askingAlone(
  services: Services & { onAudited(record: AuditRecord): void },
  place: Omit<Thread, 'id'>,
  request: DraftOf<'recipe_requested'>,
): Asking {
  const thread = { ...place, id: '' };
  const { context, viewer } = beginAlone(services, thread, request);
  const { state } = context.session;
  const actor = request.from.id;
  return {
    context,
    viewer,
    agent: mainAgent(state),
    async onCalled({ tool, args, outcome }) {
      const record = services.secrets.maskData({
        ...{ time: new Date(services.clock.now()).toISOString(), event: 'options_listed', actor, requester: actor },
        ...{ token: request.via?.name, channel: channelOf(thread), session: '', recipe: request.recipe.name },
        ...{ tool, args, outcome },
      });
      await services.database.write((db) => insertAudit(db, record));
      services.onAudited(record);
    },
  };
}

/** Nothing, and nothing is sent, unless the call only reads and the rules allow it. The audit's records are for the caller to store. */
export async function readAlone(
  services: Services,
  { thread, request, extension, tool: name, args: given, signal }: LoneRead,
): Promise<{ result: ToolResult; audit: AuditRecord[] } | undefined> {
  const { context, viewer, take } = beginAlone(services, thread, request, signal);
  const { state } = context.session;
  const call = nextCallId(state);
  take({ type: 'step_called', step: request.recipe.steps[0]?.id ?? '', call, tool: name, args: given });
  const table = await openTools(context, mainAgent(state), { viewer, only: [extension] });
  // No vote binds to this call, so the files that its command names are not read.
  const examined = await examine(context, state.calls[call] as ToolCall, { found: table.resolve(name) });
  if ('problem' in examined) return undefined;
  const { tool, args, shown, readOnly, verdict } = examined;
  if (!readOnly || verdict.kind !== 'allow' || tool.givesSecret) return undefined;
  if (await unlistedArgument({ context, agent: mainAgent(state), viewer }, tool, args, [extension])) return undefined;

  const permitted = take({
    type: 'call_permitted',
    call,
    tool: name,
    args: shown,
    why: verdict.why,
    ruleName: verdict.name,
  });
  const result = await table.call(tool, args, {
    id: call,
    signal,
    onProgress() {},
    onLog() {},
    elicit: async () => ({ action: 'decline' }),
  });
  const finished = take({ type: 'call_finished', call, tool: name, outcome: result.outcome, text: '' });
  return { result, audit: [...permitted, ...finished] };
}
