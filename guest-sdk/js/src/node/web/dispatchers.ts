// undici's dispatchers. The host keeps the connections and uses the session's proxy, so one only holds its
// options, and those that would send a request another way are refused when it is used.

import { HOST_CONNECTS } from "../support/exchange.ts";
import { notAvailable } from "../support/missing.ts";

type Options = Record<string, unknown>;

const REROUTING = ["uri", "httpProxy", "httpsProxy", "noProxy", "factory", "socketPath", "localAddress"];
/** The options of `connect` that only tune it. */
const TUNING = /^(timeout|keepAlive\w*|autoSelectFamily\w*|maxCachedSessions|allowH2|family)$/;

export class Agent {
  closed = false;
  destroyed = false;
  readonly #options: Options;

  constructor(options: Options = {}) {
    this.#options = options;
  }

  /** Fails if a request cannot go the way that `dispatcher` would send it. */
  static check(dispatcher: unknown): void {
    if (dispatcher === undefined || dispatcher === null) return;
    if (!(dispatcher instanceof Agent))
      throw notAvailable("A dispatcher of the extension's own", HOST_CONNECTS);
    const options = dispatcher.#options;
    const connect =
      typeof options.connect === "function" ? { connect: true } : ((options.connect ?? {}) as Options);
    const isUsual = (name: string): boolean =>
      connect[name] === undefined ||
      TUNING.test(name) ||
      (name === "rejectUnauthorized" && connect[name] === true);
    const name =
      REROUTING.find((each) => options[each]) ?? Object.keys(connect).find((each) => !isUsual(each));
    if (name) throw notAvailable(`The option ${name} of a dispatcher`, HOST_CONNECTS);
  }

  /** It never has an event. */
  on(): this {
    return this;
  }

  compose(): never {
    throw notAvailable("Dispatcher.compose", HOST_CONNECTS);
  }

  dispatch(): never {
    throw notAvailable("Dispatcher.dispatch", "use fetch or request");
  }

  async close(): Promise<void> {
    this.closed = true;
  }

  async destroy(): Promise<void> {
    this.destroyed = true;
  }
}

export class EnvHttpProxyAgent extends Agent {}

export class ProxyAgent extends Agent {
  constructor(options: unknown) {
    super({ uri: options });
  }
}

let globalDispatcher: unknown;

export function getGlobalDispatcher(): unknown {
  globalDispatcher ??= new Agent();
  return globalDispatcher;
}

export function setGlobalDispatcher(dispatcher: unknown): void {
  globalDispatcher = dispatcher;
}
