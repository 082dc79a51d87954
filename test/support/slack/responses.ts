import { attempt, must, refuse } from './errors.ts';
import { takeFault } from './faults.ts';
import { acceptContent, deleteAsBot, editAsBot, findMessage, postAsBot, storeEphemeral } from './messages.ts';
import { nextId } from './workspace.ts';

const LIFETIME_MS = 30 * 60_000;

/** `source` is who acted, in which channel and, for a click, on which message. */
export function issueResponseUrl(state, source) {
  const id = nextId(state, 'R');
  state.responseUrls.set(id, { ...source, uses: 0, issuedAt: Date.now() });
  return `${state.origin}/respond/${id}`;
}

/** Needs no channel membership, which is what makes a response the way to answer from outside one. */
export function respond(state, { user, channel, ts }, body) {
  const original = findMessage(state, channel, ts);
  if (body.delete_original) {
    if (original) deleteAsBot(state, original);
    return;
  }
  const content = acceptContent(state, body);
  const place = { channel, thread_ts: body.thread_ts };
  if (body.replace_original && original) editAsBot(state, original, content);
  else if (body.response_type === 'in_channel') postAsBot(state, { ...place, ...content });
  else storeEphemeral(state, { user, ...place }, content);
}

export function receiveResponse(state, id, request) {
  const fault = takeFault(state, 'response_url', {});
  if (fault) return fault;
  const result = attempt(state, 'response_url', () => {
    const source = state.responseUrls.get(id) ?? refuse('invalid_url');
    must(Date.now() - source.issuedAt <= LIFETIME_MS, 'expired_url', 'a response_url lasts 30 minutes');
    must(++source.uses <= 5, 'used_url', 'a response_url works 5 times');
    respond(state, source, JSON.parse(request.body));
  });
  if (result.ok) return { body: result };
  return { status: result.error.endsWith('_url') ? 404 : 400, body: result };
}
