import { NO_ACCESS } from '../approval/context.ts';
import { isAmong, VETO_VERBS } from '../approval/press.ts';
import type { ChatBridge, InterpretContext, OpenSession } from '../runtime/bridge.ts';
import type { Change } from '../session/session.ts';
import type { ChatContext, ChatServices } from './context.ts';
import { createPresenter } from './draw/presenter.ts';
import { createRateLimiter } from './draw/rate-limiter.ts';
import { mentioningGroups } from './group-mentions.ts';
import { postAnnouncement } from './interpret/announcements.ts';
import type { Input } from './interpret/input.ts';
import { runKeyword } from './interpret/keywords.ts';
import { interpretMessage } from './interpret/messages.ts';
import { interpretPress } from './interpret/presses.ts';
import { openFailure, recipeFromCommand } from './interpret/recipes.ts';
import { failureOf, interpretTokenRequest, interpretTokenStop } from './interpret/tokens.ts';
import { interpretFiring } from './interpret/triggers.ts';
import { keywordOf } from './keywords.ts';
import { maskingAdapter } from './masked.ts';
import type { Adapter } from './port.ts';
import { withSecretsKept } from './typed-secrets.ts';
import { upgradeInput } from './upgrade.ts';

export function createChatContext(chat: ChatServices, adapter: Adapter): ChatContext {
  const drawing = mentioningGroups(maskingAdapter(adapter, chat.secrets), chat.directory);
  return { ...chat, adapter: drawing, rateLimiter: createRateLimiter(adapter.limits) };
}

/** Chat, as the runtime sees it: inputs in, messages out. */
export function createChatBridge(chats: ChatContext[]): ChatBridge<Input> {
  function chatOn(name: string): ChatContext {
    const chat = chats.find(({ adapter }) => adapter.platform === name);
    if (!chat) throw new Error(`this process does not serve ${name}`);
    return chat;
  }

  return {
    upgrade: upgradeInput,
    priorityOf(input) {
      if (input.kind === 'restored' || input.kind === 'token_stop') return 'veto';
      if (input.kind === 'press') return isAmong(VETO_VERBS, input.target.verb) ? 'veto' : 'urgent';
      const word = input.kind === 'message' ? keywordOf(input.message.text) : input.kind === 'word' && input.word;
      return word === 'stop' ? 'veto' : 'slow';
    },
    interpret: (input, session, reading) => interpret(chatOn(session.thread.platform), session, input, reading),
    async abandon(input, session, reason) {
      const chat = chatOn(session.thread.platform);
      chat.log.error({ session: session.thread.id, reason }, 'set an input aside');
      chat.onSetAside?.(session.thread.platform);
      // The platform may be the cause, and the input must end all the same.
      const open = (name: string) => openFailure(chat, session, name).catch(() => {});
      if (input.kind === 'token') return [failureOf(input, reason)];
      if (input.kind === 'recipe') await open(input.name);
      if (input.kind === 'trigger') {
        await open(input.trigger.id.replace(':', ' '));
        return [{ type: 'trigger_failed', trigger: input.trigger, reason }];
      }
      const text = `I had to set aside what was sent: ${reason}. Please send it again.`;
      return [{ type: 'notice', text, to: 'user' in input ? input.user : undefined }];
    },
    present: (deps) => createPresenter(chatOn(deps.thread.platform), deps),
  };
}

async function interpret(
  chat: ChatContext,
  session: OpenSession,
  stored: Input,
  { earlier, signal, hurry }: InterpretContext<Input>,
): Promise<Change> {
  const sealed = 'sealed' in stored && stored.sealed;
  const input = sealed ? await withSecretsKept(chat.cipher, session.vault, stored, sealed) : stored;
  switch (input.kind) {
    case 'message':
      return interpretMessage(chat, session, input.message, earlier);
    case 'press':
      return interpretPress(chat, session, input, earlier, hurry);
    case 'recipe':
      return recipeFromCommand(chat, session, input, signal);
    case 'trigger':
      return interpretFiring(chat, session, input);
    case 'token':
      return interpretTokenRequest(chat, session, input, signal);
    case 'token_stop':
      return interpretTokenStop(session, input, earlier);
    case 'update': {
      const { kind: _kind, ...update } = input;
      return [{ type: 'trigger_updated', ...update }];
    }
    case 'note_shown':
      return [{ type: 'note_shown', by: input.by, of: input.of, step: input.step }];
    case 'signed_in': {
      const { extension, by } = input;
      return ({ run }) => [
        ...(by ? [{ type: 'account_connected', extension, actor: by } as const] : []),
        ...(run?.signIn === extension ? [{ type: 'sign_in_ended', extension, how: 'signed_in' } as const] : []),
      ];
    }
    case 'announcement':
      return postAnnouncement(chat, session, input);
    case 'lock_freed':
    case 'rules_changed':
      return [{ type: input.kind }];
    case 'restored':
      return [{ type: 'database_restored', copiedAt: input.copiedAt }];
    case 'resolved':
      return [
        { type: 'recipe_requested', from: input.from, recipe: input.recipe, sources: input.sources, headless: true },
      ];
    case 'word': {
      const { admitted, person } = await chat.directory.accessOf(input.user, session.thread);
      return admitted
        ? runKeyword(chat, session, person, input.word, { earlier, privately: true, own: input.own, text: input.text })
        : [{ type: 'notice', text: NO_ACCESS, to: input.user }];
    }
  }
}
