// What one extension's subagents have running and have spent, with all that those have started.

import type { AssistantMessage, AssistantMessageEventStream } from "@earendil-works/pi-ai";
import type { ModelRuntime } from "@earendil-works/pi-coding-agent";
import type { SubagentLimits } from "../../types.ts";
import type { Reports } from "../reports.ts";

/** What a request counts as at least, so that a model which reports no usage is bounded too. */
const LEAST_TOKENS = 1000;

/** Tells the user, since the extension may catch the error, and gives the error. */
export type Exceeded = (what: string, limit: string, value: number) => Error;

/** A request that is cut off may report no usage, though it has been paid for. */
const CHARACTERS_IN_A_TOKEN = 4;

export function exceeding(reports: Reports, extension: string): Exceeded {
  return (what, limit, value) => {
    const shown = value.toLocaleString("en-US");
    const message = `${what}: the \`${limit}\` limit is ${shown}; to allow more, raise \`limits.${limit}\``;
    reports.take({ type: "refused", extension, operation: "a subagent", message });
    return new Error(message);
  };
}

export class Budget {
  readonly #record: (message: AssistantMessage) => void;
  readonly #exceeded: Exceeded;
  #running = 0;
  #tokens = 0;

  constructor(record: (message: AssistantMessage) => void, exceeded: Exceeded) {
    this.#record = record;
    this.#exceeded = exceeded;
  }

  renew(): void {
    this.#tokens = 0;
  }

  /** Counts `work` as a running subagent. It throws at once if there is no room for one. */
  run(limits: SubagentLimits, work: () => Promise<void>): Promise<void> {
    if (this.#running >= limits.running)
      throw this.#exceeded("too many subagents are running", "subagents", limits.running);
    this.#check(limits);
    this.#running++;
    return work().finally(() => this.#running--);
  }

  /** The same models, with each request checked against the budget and recorded. */
  metered(runtime: ModelRuntime, limits: SubagentLimits): ModelRuntime {
    const meter = (
      context: unknown,
      request: () => AssistantMessageEventStream,
    ): AssistantMessageEventStream => {
      this.#check(limits);
      this.#tokens += LEAST_TOKENS;
      const stream = request();
      void stream.result().then((message) => {
        const used =
          message.usage.totalTokens || JSON.stringify([context, message]).length / CHARACTERS_IN_A_TOKEN;
        this.#tokens += Math.max(used - LEAST_TOKENS, 0);
        this.#record(message);
      });
      return stream;
    };
    const own: Partial<ModelRuntime> = {
      stream: (...request) => meter(request[1], () => runtime.stream(...request)),
      streamSimple: (...request) => meter(request[1], () => runtime.streamSimple(...request)),
      complete: async (...request) => meter(request[1], () => runtime.stream(...request)).result(),
      completeSimple: async (...request) =>
        meter(request[1], () => runtime.streamSimple(...request)).result(),
    };
    return new Proxy(runtime, {
      get(target, key) {
        const value = Reflect.get(Object.hasOwn(own, key) ? own : target, key);
        return typeof value === "function" ? value.bind(target) : value;
      },
    });
  }

  #check(limits: SubagentLimits): void {
    // Pi would take the words "too many tokens" for a full context, and compact.
    if (this.#tokens >= limits.tokens)
      throw this.#exceeded("subagents have spent their budget", "subagent-tokens", limits.tokens);
  }
}
