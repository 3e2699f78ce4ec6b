// Pi accepts a prompt while a reload or switch is loading, and runs it on contexts that are no longer
// valid. Here replacements take turns, and prompts wait for them.

import type { AgentSession, AgentSessionRuntime } from "@earendil-works/pi-coding-agent";

type Options = { withSession?: (context: never) => Promise<void> } | undefined;

export class Holding {
  #runtime: AgentSessionRuntime | undefined;
  /** Settles when the replacements that have been asked for are done. */
  #replaced: Promise<unknown> | undefined;
  #waitingReload: Promise<void> | undefined;
  /** Prompts that Pi has accepted, and does not yet count as a run. */
  readonly #starting = new Set<Promise<void>>();
  readonly #reloads = new WeakMap<AgentSession, AgentSession["reload"]>();

  guardRuntime(runtime: AgentSessionRuntime): void {
    this.#runtime = runtime;
    const [newSession, switchSession] = [
      runtime.newSession.bind(runtime),
      runtime.switchSession.bind(runtime),
    ];
    const [fork, importFromJsonl] = [runtime.fork.bind(runtime), runtime.importFromJsonl.bind(runtime)];
    runtime.newSession = (options) => this.#replace((done) => newSession(then(options, done)));
    runtime.switchSession = (path, options) =>
      this.#replace((done) => switchSession(path, then(options, done)));
    runtime.fork = (entryId, options) => this.#replace((done) => fork(entryId, then(options, done)));
    runtime.importFromJsonl = (...args) => this.#replace(() => importFromJsonl(...args));
  }

  guardSession(session: AgentSession): void {
    const prompt = session.prompt.bind(session);
    session.prompt = (text, options) => {
      const isCommand =
        options?.expandPromptTemplates !== false &&
        text.startsWith("/") &&
        session.extensionRunner.getCommand(text.slice(1).split(" ")[0]);
      // A command may be what asks for the replacement, so that does not wait for it.
      if (isCommand) return prompt(text, options);
      const { promise, resolve } = Promise.withResolvers<void>();
      this.#starting.add(promise);
      void promise.then(() => this.#starting.delete(promise));
      const preflightResult: NonNullable<typeof options>["preflightResult"] = (disposition) => {
        resolve();
        options?.preflightResult?.(disposition);
      };
      return prompt(text, { ...options, preflightResult }).finally(resolve);
    };
    for (const method of ["prompt", "steer", "followUp", "compact"] as const) this.#hold(session, method);
    this.#hold(
      session,
      "sendCustomMessage",
      (_message, options) => (options as { triggerTurn?: boolean })?.triggerTurn === true,
    );
    this.#reloads.set(session, session.reload.bind(session));
    session.reload = (options) => this.#reload(session, options);
  }

  /** Makes a method wait for any replacement, and then act on the session that is current. */
  #hold(
    session: AgentSession,
    method: keyof AgentSession,
    startsTurn = (..._args: unknown[]): boolean => true,
  ): void {
    const methods = (of: AgentSession): Record<string, (...args: unknown[]) => Promise<unknown>> =>
      of as never;
    const original = methods(session)[method].bind(session);
    methods(session)[method] = async (...args) => {
      if (!startsTurn(...args)) return original(...args);
      while (this.#replaced) await this.#replaced;
      const current = this.#runtime?.session ?? session;
      return current === session ? original(...args) : methods(current)[method](...args);
    };
  }

  /** Where Pi refuses a reload during a run, this waits for the run. Reloads that wait become one. */
  #reload(session: AgentSession, options: Parameters<AgentSession["reload"]>[0]): Promise<void> {
    this.#waitingReload ??= this.#replace(async () => {
      const current = this.#runtime?.session ?? session;
      while (!current.isIdle) await current.waitForIdle();
      this.#waitingReload = undefined;
      await this.#reloads.get(current)?.(options);
    });
    return this.#waitingReload;
  }

  /** `work` may call `done` to let prompts go before it returns. */
  async #replace<Result>(work: (done: () => void) => Promise<Result>): Promise<Result> {
    const [earlier, { promise, resolve }] = [this.#replaced, Promise.withResolvers<void>()];
    const done = (): void => {
      if (this.#replaced === promise) this.#replaced = undefined;
      resolve();
    };
    this.#replaced = promise;
    try {
      await earlier;
      await Promise.all(this.#starting);
      return await work(done);
    } finally {
      done();
    }
  }
}

/** `withSession` may prompt the new session and wait for that. */
function then<Given extends Options>(options: Given, done: () => void): Given {
  const withSession = options?.withSession;
  if (!withSession) return options;
  return {
    ...options,
    withSession: (context: never) => {
      done();
      return withSession(context);
    },
  };
}
