// The oracle of the on-call stories. It follows each request by the manual's rules, and shares no code with Skein.
import { MINUTE } from '../../support/clock.ts';

export const ALSO = 'ops';
export const LEAD = 'sre3';
export const TELL_AFTER = 5 * MINUTE;
export const PAGE_AFTER = 15 * MINUTE;
/** The minutes between look-ups while the pager fails. */
const PAUSES = [1, 1, 3, 5, 10, 20, 20];

/** Nothing while the pager cannot say. */
export const isOnCall = ({ shift, pagerFails }, user) =>
  user === ALSO || (pagerFails ? undefined : shift.includes(user));

/** Whether a press of Approve must count. */
export const mayApprove = (world, request, user) =>
  !request.votes.includes(user) && Boolean(isOnCall(world, user) || (world.leadsApprove && user === LEAD));

/** Why a write that has just arrived should not have, if it should not. */
export function writeObjection(world, request, tool) {
  if (request.isWritten) return 'it ran twice';
  if (tool === 'job') return isOnCall(world, request.user) === false ? undefined : 'a rule denies it, or may do';
  if (request.isDenied) return 'it was denied';
  return request.votes.length < world.count ? `it had ${request.votes.length} of ${world.count} approvals` : undefined;
}

const waits = (world, request) => request.tool === 'deploy' && !request.isDenied && request.votes.length < world.count;

/** Notes what must be sent now that time has passed. */
export function noteDueEscalations(world) {
  for (const request of world.requests.filter((one) => waits(world, one))) {
    const waited = world.now() - request.at;
    const onCall = [ALSO, ...(world.pagerFails ? [] : world.shift)];
    const { lookAfter = TELL_AFTER, looks = 0, toTell = [] } = request;
    if (waited >= lookAfter) {
      const pause = (world.pagerFails && PAUSES[looks]) || Infinity;
      request.toTell = [...toTell, ...onCall.filter((user) => !request.votes.includes(user))];
      Object.assign(request, { lookAfter: waited + pause * MINUTE, looks: looks + 1 });
    }
    if (waited >= PAGE_AFTER) request.isToBePaged = true;
  }
}

/** What is amiss while Skein has nothing to do. A kill may cost a page, and never a vote. */
export function idleObjections(world) {
  return world.requests.flatMap((request) => {
    const { id, tool, thread, votes, told, toTell = [], pages, isToBePaged, wasCut } = request;
    const isMentioned = (user) => thread.text().includes(`U${user.toUpperCase()}, this is for you`);
    const problems = [
      tool === 'deploy' && votes.length >= world.count && !request.isWritten && 'it has its votes, and did not run',
      tool === 'job' &&
        !request.isWritten &&
        !/Not on your shift|could not be looked up/.test(thread.text()) &&
        'it is lost',
      new Set(told).size < told.length && `someone was told twice: ${told}`,
      told.some((user) => !toTell.includes(user)) && `${told} were told, and only [${toTell}] should be`,
      toTell.some((user) => !told.includes(user) && !isMentioned(user)) && `of ${toTell}, only [${told}] were told`,
      pages > Number(Boolean(isToBePaged)) && `it was paged ${pages} times`,
      isToBePaged &&
        pages === 0 &&
        !((wasCut || world.pagingWasAway) && thread.text().includes('may not have got through')) &&
        !(world.pagingWasAway && thread.text().includes('Skein keeps trying')) &&
        'it was not paged',
      /Skein (failed|hit an error|got stuck)/.test(thread.text()) && thread.text(),
    ];
    return problems.filter(Boolean).map((problem) => `${id}: ${problem}`);
  });
}
