import type { ReviewedTool } from '../../approval/binding.ts';
import { haveFilesChanged } from '../../approval/binding.ts';
import { standingToNote } from '../../approval/clean-up.ts';
import { freezesOn } from '../../approval/freezes.ts';
import type { Examined } from '../../approval/review.ts';
import { type Proposal, type Review, reviewCall } from '../../approval/review.ts';
import { isWrite } from '../../approval/verdict.ts';
import type { Agent } from '../../session/agents.ts';
import type { ToolCall } from '../../session/calls.ts';
import type { FixedUndo, Standing } from '../../session/events.ts';
import { stepAt } from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import { explainUnlisted, type Unlisted, unlistedArgument } from '../live-options.ts';
import { definitionAt } from '../runbooks/scope.ts';
import { fixUndo, withListed } from '../runbooks/undo-values.ts';
import { activeExtensions } from '../tools/active-extensions.ts';
import type { Resolved, Unfit } from './examine.ts';
import { examine } from './examine.ts';
import type { PreviewSource } from './previews.ts';
import { previewFor, takePreview } from './previews.ts';

interface Decision {
  review: Exclude<Review, { kind: 'preview' }>;
  examined: Examined;
  /** These two are stored with a call that is permitted. */
  undo?: FixedUndo;
  standing?: Standing;
}

/**
 * Examines and reviews a call, and does both afresh after anything that took time: a preview, or looking people up.
 * `outage` says why its server cannot be reached.
 */
export async function decide(
  context: MoveContext,
  agent: Agent,
  call: ToolCall,
  resolved: Resolved<ReviewedTool> & { found: ReviewedTool },
  outage: string | undefined,
): Promise<Decision | Unfit> {
  const { config, session } = context;
  const undo = call.kind === 'step' && !outage ? await fixUndo(context, agent, call) : undefined;
  if (undo && 'problem' in undo) return undo;
  const source = previewFor(config, session.state, agent, resolved.found.name);
  const { tries } = call.kind === 'step' ? definitionAt(agent, call.address) : {};
  const freezes = async () => `${await freezesOn(context, session.state, call)}`;
  let preview: Proposal['preview'] = source && 'due';
  const { listed } = (call.kind === 'undo' && stepAt(agent.execution, call.address)?.fixedUndo) || {};
  let check: Promise<Unlisted | undefined> | undefined;
  for (;;) {
    const before = await freezes();
    const examined = await examine(context, call, resolved, preview === 'due' ? undefined : preview);
    if ('problem' in examined) return examined;
    if (examined.verdict.kind !== 'deny' && !outage)
      check ??= unlistedArgument(
        { context, agent, serves: call },
        examined.tool,
        examined.args,
        activeExtensions(config, session.state, agent),
        { listed },
      );
    const unlisted = await check;
    const problem = unlisted && (await explainUnlisted(context, unlisted));
    // A list that is away is an outage like any other: a card takes votes and keeps them, and its call is not sent.
    if (problem && !(unlisted.noList && call.approval)) return { problem };
    const proposal = {
      ...examined,
      call,
      preview,
      outage: outage ?? undo?.outage ?? problem,
      undo: undo?.shown,
      tries,
    };
    const review: Review = await reviewCall(context, session, proposal);
    if (review.kind === 'preview') {
      preview = await takePreview(context, agent, source as PreviewSource, examined.shown, call);
      continue;
    }
    if (review.kind !== 'permit') return { review, examined };
    const fixed = undo?.fixed && call.kind === 'step' ? await withListed(context, agent, call, undo.fixed) : undefined;
    const standing = isWrite(context, examined.tool, examined.args)
      ? await standingToNote(context, session, call)
      : undefined;
    const restsOnVotes = call.approval ?? review.planned;
    const hasMoved =
      restsOnVotes && haveFilesChanged(examined.tool.destination?.files, await resolved.readFiles?.(examined.args));
    if (!hasMoved && before === (await freezes())) return { review, examined, undo: fixed, standing };
  }
}
