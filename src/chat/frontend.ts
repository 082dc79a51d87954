import type { Frontend, OpenSession } from '../runtime/frontend.ts';
import type { Change } from '../session/session.ts';
import { NO_ACCESS } from './directory.ts';
import { createPresenter } from './draw/presenter.ts';
import { createTraffic } from './draw/traffic.ts';
import type { Input } from './intake/input.ts';
import { interpretMessage } from './intake/messages.ts';
import { interpretPress } from './intake/presses.ts';
import { openFailure, recipeFromCommand } from './intake/recipes.ts';
import { interpretFiring } from './intake/triggers.ts';
import { obey } from './intake/words.ts';
import type { Chat, Platform } from './platform.ts';
import type { Adapter } from './port.ts';
import { wordOf } from './vocabulary.ts';

export function onPlatform(chat: Chat, adapter: Adapter): Platform {
  return { ...chat, adapter, traffic: createTraffic(adapter.limits) };
}

/** Chat, as the runtime sees it: inputs in, messages out. */
export function createFrontend(platforms: Platform[]): Frontend<Input> {
  function platformNamed(name: string): Platform {
    const platform = platforms.find(({ adapter }) => adapter.platform === name);
    if (!platform) throw new Error(`this process does not serve ${name}`);
    return platform;
  }

  return {
    isUrgent(input) {
      if (input.kind === 'message') return wordOf(input.message.text) === 'stop';
      return input.kind === 'press' || (input.kind === 'word' && input.word === 'stop');
    },
    interpret: (input, session) => interpret(platformNamed(session.thread.platform), session, input),
    async abandon(input, session, reason) {
      const platform = platformNamed(session.thread.platform);
      platform.log.error({ session: session.thread.id, reason }, 'set an input aside');
      platform.onSetAside?.(session.thread.platform);
      // The platform may be the cause, and the input must end all the same.
      const open = (name: string) => openFailure(platform, session, name).catch(() => {});
      if (input.kind === 'recipe') await open(input.name);
      if (input.kind === 'trigger') {
        await open(input.trigger.id.replace(':', ' '));
        return [{ type: 'trigger_failed', trigger: input.trigger, reason }];
      }
      const text = `I had to set aside what was sent: ${reason}. Please send it again.`;
      return [{ type: 'notice', text, to: 'user' in input ? input.user : undefined }];
    },
    present: (stage) => createPresenter(platformNamed(stage.thread.platform), stage),
  };
}

async function interpret(platform: Platform, session: OpenSession, input: Input): Promise<Change> {
  switch (input.kind) {
    case 'message':
      return interpretMessage(platform, session, input.message);
    case 'press':
      return interpretPress(platform, session, input);
    case 'recipe':
      return recipeFromCommand(platform, session, input);
    case 'trigger':
      return interpretFiring(platform, session, input);
    case 'update':
      return [{ type: 'trigger_updated', text: input.text, closed: input.closed, problem: input.problem }];
    case 'signed_in': {
      const { extension, by } = input;
      return ({ run }) => [
        ...(by ? [{ type: 'account_connected', extension, actor: by } as const] : []),
        ...(run?.signIn === extension ? [{ type: 'sign_in_ended', extension, how: 'signed_in' } as const] : []),
      ];
    }
    case 'frozen':
      return [{ type: 'recipe_requested', from: input.from, recipe: input.recipe, headless: true }];
    case 'word': {
      const { admitted, person } = await platform.directory.standing(input.user, session.thread);
      return admitted
        ? obey(platform, session, person, input.word, true)
        : [{ type: 'notice', text: NO_ACCESS, to: input.user }];
    }
  }
}
