// What one extension's subagents have running and have spent, with all that those have started.

import type { AssistantMessage, AssistantMessageEventStream } from "@earendil-works/pi-ai";
import type { ModelRuntime } from "@earendil-works/pi-coding-agent";
import type { SubagentLimits } from "../../types.ts";

/** What a request counts as at least, so that a model which reports no usage is bounded too. */
const LEAST_TOKENS = 1000;

export function exceeded(what: string, limit: string, value: number): Error {
  const shown = value.toLocaleString("en-US");
  return new Error(`${what}: the \`${limit}\` limit is ${shown}; to allow more, raise \`limits.${limit}\``);
}

export class Budget {
  readonly #record: (message: AssistantMessage) => void;
  #running = 0;
  #tokens = 0;

  constructor(record: (message: AssistantMessage) => void) {
    this.#record = record;
  }

  renew(): void {
    this.#tokens = 0;
  }

  /** Counts `work` as a running subagent. It throws at once if there is no room for one. */
  run(limits: SubagentLimits, work: () => Promise<void>): Promise<void> {
    if (this.#running >= limits.running)
      throw exceeded("too many subagents are running", "subagents", limits.running);
    this.#check(limits);
    this.#running++;
    return work().finally(() => this.#running--);
  }

  /** The same models, with each request checked against the budget and recorded. */
  metered(runtime: ModelRuntime, limits: SubagentLimits): ModelRuntime {
    const meter = (request: () => AssistantMessageEventStream): AssistantMessageEventStream => {
      this.#check(limits);
      this.#tokens += LEAST_TOKENS;
      const stream = request();
      void stream.result().then((message) => {
        this.#tokens += Math.max((message.usage.totalTokens || 0) - LEAST_TOKENS, 0);
        this.#record(message);
      });
      return stream;
    };
    const own: Partial<ModelRuntime> = {
      stream: (...request) => meter(() => runtime.stream(...request)),
      streamSimple: (...request) => meter(() => runtime.streamSimple(...request)),
      complete: async (...request) => meter(() => runtime.stream(...request)).result(),
      completeSimple: async (...request) => meter(() => runtime.streamSimple(...request)).result(),
    };
    return new Proxy(runtime, {
      get(target, key) {
        const value = Reflect.get(Object.hasOwn(own, key) ? own : target, key);
        return typeof value === "function" ? value.bind(target) : value;
      },
    });
  }

  #check(limits: SubagentLimits): void {
    if (this.#tokens >= limits.tokens)
      throw exceeded("subagents have used too many tokens", "subagent-tokens", limits.tokens);
  }
}
