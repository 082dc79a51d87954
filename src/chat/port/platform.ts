// How a platform is set up, checked and loaded.

import type { IdSyntax } from '../../config/ids.ts';
import type { PlatformVariables } from '../../config/platform-variables.ts';
import type { Adapter } from './adapter.ts';

/** One line of `skein doctor`. `problem` says what is wrong and how to fix it. */
export interface Finding {
  subject: string;
  problem?: string;
}

/** Gives a variable of the environment as it is now. A secret may change, so read it each time that it is needed. */
export type Variables = (name: string) => string | undefined;

/** What skein.yaml asks of a platform's app. */
export interface AppNeeds {
  /** Recipes that are slash commands of their own. */
  shortcuts: { name: string; description: string }[];
  /** It must read people's e-mail addresses. */
  email?: boolean;
}

/** All that Skein knows of a platform before it has loaded its adapter. */
export interface Platform {
  /** As people write it. */
  title: string;
  ids: IdSyntax;
  variables: PlatformVariables & {
    /** What most set-ups need, the main token first. `skein init` leaves a line for each. */
    usual: [string, ...string[]];
    /** Each must be an HTTP address, if it is set. */
    urls: string[];
    /** What is missing, when only some of the secrets are set. */
    problem?(variable: Variables): string | undefined;
  };
  /** `socketDispatcher` gives undici's dispatcher for a socket, where there is a proxy or an authority of the operator's own. */
  load(variable: Variables, socketDispatcher?: (cut: AbortSignal) => unknown): Promise<Adapter>;
  /** None of these may take events from a running Skein. */
  doctor: {
    check(variable: Variables, needsEmail: boolean): Promise<Finding[]>;
    /** Where its socket would connect to, if it has one. */
    socketAddress(variable: Variables): Promise<string | undefined>;
    /** Why Skein could not open a thread there. Rejects when the platform cannot say. */
    channelProblem(variable: Variables, channel: string): Promise<string | undefined>;
    /** What to check before people can be found by their address, on a platform that has `Adapter.findByEmail`. */
    emailAdvice?: string;
  };
  init: {
    /** Has `skein init` ask for the id of an app that exists already, and take it as `--PLATFORM-app-id`. */
    appId?: { question: string; problem(id: string): string | undefined };
    /** A paragraph on how to create the app and find its tokens. */
    nextStep(variable: Variables, needs: AppNeeds, appId?: string): Promise<string>;
  };
}
