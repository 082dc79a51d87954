import { checkView, withIds } from './blocks.ts';
import { must, refuse, requireArgs } from './errors.ts';
import { APP_ID, BOT_ID, nextId } from './workspace.ts';

function accepted(state, id, view, inputs = new Map()) {
  const stored = {
    private_metadata: '',
    callback_id: '',
    ...view,
    id,
    root_view_id: id,
    team_id: state.team,
    app_id: APP_ID,
    bot_id: BOT_ID,
    hash: nextId(state, 'hash'),
    blocks: withIds(view.blocks, () => nextId(state, 'auto')),
    state: { values: {} },
  };
  // Only the client knows it, so it is not on the wire.
  return Object.defineProperty(stored, 'inputs', { value: inputs });
}

export const viewMethods = {
  'views.open'(state, args) {
    requireArgs(args, 'trigger_id', 'view');
    checkView(args.view);
    const trigger = state.triggers.get(args.trigger_id);
    must(trigger, 'invalid_trigger_id', 'the trigger_id did not come from Slack');
    must(!trigger.used, 'exchanged_trigger_id', 'a trigger_id works once');
    must(Date.now() - trigger.issuedAt <= state.limits.triggerMs, 'expired_trigger_id', 'a trigger_id lasts 3 s');
    trigger.used = true;
    const view = accepted(state, nextId(state, 'V'), args.view);
    state.views.push(view);
    return { view };
  },

  'views.update'(state, args) {
    requireArgs(args, 'view_id', 'view');
    checkView(args.view);
    const index = state.views.findIndex(({ id }) => id === args.view_id);
    if (index < 0) refuse('not_found');
    if (args.hash && args.hash !== state.views[index].hash) refuse('hash_conflict');
    state.views[index] = accepted(state, args.view_id, args.view, state.views[index].inputs);
    return { view: state.views[index] };
  },
};
