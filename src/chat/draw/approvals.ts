import { awaitsReason } from '../../approval/tally.ts';
import { platformOf } from '../../config/ids.ts';
import type { Approval, Call } from '../../session/calls.ts';
import { nameOf } from '../../session/calls.ts';
import type { Event } from '../../session/events.ts';
import type { Thread } from '../../session/session.ts';
import type { State } from '../../session/state.ts';
import { approvalCard } from '../cards/approval.ts';
import type { CardContext } from '../cards/context.ts';
import { toText } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';
import type { CardWriter } from './card-writer.ts';
import type { ItemOptions, Outbox } from './outbox.ts';

export const approvalsChannelOf = ({ adapter, settings }: ChatContext): string | undefined =>
  settings.current.approvals_channel.find((one) => platformOf(one) === adapter.platform)?.split(':')[1];

export const isApprovedPlan = ({ kind, result }: Call): boolean => kind === 'plan' && result?.outcome === 'ok';

/** Keeps each approval card drawn, with its copy for approvers and the file of what it cannot hold. */
export function createApprovalCards(
  chat: ChatContext,
  thread: Thread,
  context: CardContext,
  outbox: Outbox,
  cards: CardWriter,
) {
  const fileKey = (card: string, revision: number) => `${card} file ${revision}`;

  /** Approvers may not be able to see a private channel, so its cards get a live copy where they can. */
  function approvalsChannel(approval: Approval, state: State): string | undefined {
    if (!thread.private || !approval.needs.some(({ by }) => by) || awaitsReason(state, approval)) return undefined;
    const channel = approvalsChannelOf(chat);
    return channel === thread.channel ? undefined : channel;
  }

  return {
    /** `call` is masked. */
    draw(call: Call, approval: Approval, event: Event, state: State): void {
      const [key, copy] = [`approval ${call.id}`, `copy ${call.id}`];
      const isRequest = event.type === 'approval_requested';
      if (!isRequest && !outbox.get(key)) return;
      const name = `${nameOf(call)}-${approval.revision}.txt`;
      const { card, whole } = approvalCard(call, approval, state, context, name);
      const channel = outbox.get(copy)?.elsewhere?.channel ?? (card.blocking && approvalsChannel(approval, state));
      const places: [string, ItemOptions['elsewhere']][] = [[key, undefined]];
      if (channel) places.push([copy, { channel, under: copy }]);

      for (const [item, elsewhere] of places) {
        const needed = fileKey(item, approval.revision);
        // A vote adds a line, and can push a card over the limit. A refused one is a reason to try the file again.
        const isNew =
          outbox.get(item)?.file !== needed || (event.type === 'vote_refused' && outbox.progressOf(needed) === 'lost');
        // The rules may yet deny a call of an approved plan, and its card then says so.
        cards.show(item, card, { open: call.phase !== 'done' || isApprovedPlan(call), elsewhere });
        if (!whole || !isNew) continue;
        Object.assign(outbox.get(item) ?? {}, { file: needed });
        outbox.set(needed, { upload: { name, text: toText(whole) } }, { elsewhere, needed });
      }
    },

    /** Once their run has ended, none of the cards can change. */
    closeAll(): void {
      for (const { key, view, elsewhere } of outbox.items.filter(
        ({ open, key }) => open && /^(approval|copy) /.test(key),
      ))
        outbox.set(key, view, { elsewhere });
    },

    /** Whether all of a card can be read where it was pressed. Nothing while that is not known yet. */
    isReadable(call: string, revision: number, channel: string): boolean | undefined {
      const isCopy = outbox.get(`copy ${call}`)?.elsewhere?.channel === channel;
      const progress = outbox.progressOf(fileKey(`${isCopy ? 'copy' : 'approval'} ${call}`, revision));
      return progress === 'coming' ? undefined : progress === 'shown';
    },
  };
}
