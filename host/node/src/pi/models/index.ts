// Pi's answers about model streams, subagents, providers and settings.

import type { ModelRuntime, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Agent } from "../../agent.ts";
import { CarrelError } from "../../error.ts";
import { toDelta } from "../../generated/deltas.ts";
import type { Fields, ModelRequest, SubagentLimits, SubagentWork } from "../../types.ts";
import type { Binding } from "../binding.ts";
import type { Link } from "../link.ts";
import { Budget, exceeding } from "./budget.ts";
import { fieldsOf, lineOf } from "./checks.ts";
import { Feed } from "./feed.ts";
import { Hooks } from "./hooks.ts";
import { Offers } from "./offers.ts";
import { Parent } from "./parent.ts";
import { runSubagent } from "./subagent.ts";
import { checkedTask } from "./task.ts";
import { UsageRecords } from "./usage.ts";

type Streams = Pick<ModelRuntime, "stream" | "streamSimple">;

/** It lasts as long as its link, so a reload renews no budget. */
export class Models {
  readonly offers: Offers;
  readonly #link: Link;
  readonly #hooks: Hooks;
  readonly #usage: UsageRecords;
  readonly #budgets = new Map<string, Budget>();

  constructor(link: Link) {
    this.#link = link;
    this.#usage = new UsageRecords(link);
    this.#hooks = new Hooks(link);
    this.offers = new Offers(link, this.#hooks);
  }

  /** Whether a command that starts now is one that an extension has sent. */
  isSending = false;

  /** For when the user has sent a prompt or a command. */
  renewBudgets(): void {
    for (const budget of this.#budgets.values()) budget.renew();
  }

  /** For one session in the server, which numbers its own feeds. */
  answers(): Agent {
    const { origin } = this.#link.options;
    const feeds = new Map<number, Feed>();
    const open = (id: number, start: (feed: Feed) => Promise<void>): void => {
      const feed = new Feed();
      // A server that has been started again counts from 1.
      feeds.get(id)?.close();
      feeds.set(id, feed);
      this.#binding.ended.addEventListener("abort", () => feed.close(), { signal: feed.closed });
      void feed.follow(start(feed));
    };
    return {
      openModelStream: ({ feed, request }) =>
        open(feed, (feed) => this.#stream(this.#binding.view.modelRegistry, request, feed)),
      openSubagent: ({ extension, feed, work, limits }) =>
        open(feed, (feed) => this.#subagent(extension, work, limits, feed)),
      readFeed({ feed: id }, signal) {
        const feed = feeds.get(id);
        const close = (): void => feed?.close();
        signal.addEventListener("abort", close);
        return feed?.read().finally(() => signal.removeEventListener("abort", close)) ?? null;
      },
      closeFeed({ feed }) {
        feeds.get(feed)?.close();
        feeds.delete(feed);
      },
      inheritance: ({ folder }) => {
        const parent = new Parent(this.#binding, folder);
        const active = parent.session.getActiveToolNames();
        const tools = parent
          .tools()
          .map((tool) => ({ ...described(tool), defaultActive: active.includes(tool.name) }));
        return { ...parent.resources(), tools, withheld: parent.withheld() };
      },
      ...(origin && {
        assignment: () => ({ variables: origin.variables, folder: origin.folder }),
        setShellVariables() {
          throw new CarrelError("unsupported", "variables for a subagent's shell, which is its parent's");
        },
      }),
      providerReply: ({ extension, request, message }) => this.#hooks.hear(extension, request, message),
      settings: () => this.#binding.pi.getSettings(),
      mcpServers: () => this.#binding.pi.getMcpServers(),
    };
  }

  get #binding(): Binding {
    return this.#link.binding as Binding;
  }

  /** The model is looked up by name, so its address and key are always Pi's. */
  async #stream(streams: Streams, request: ModelRequest, feed: Feed): Promise<void> {
    const { operation, provider, id, input } = request;
    if (operation !== "complete") throw new CarrelError("unsupported", `streaming \`${operation}\``);
    const model = this.#binding.view.modelRegistry.find(provider, id);
    if (!model) throw new Error(`there is no model \`${provider}/${id}\` for \`${operation}\``);
    const { simple, ...given } = request.options;
    const method = (simple ?? given.reasoning !== undefined) ? "streamSimple" : "stream";
    const events = streams[method](model, input as never, { ...given, signal: feed.closed });
    for await (const event of events) feed.push(toDelta(event));
  }

  #subagent(extension: string, work: SubagentWork, limits: SubagentLimits, feed: Feed): Promise<void> {
    const link = this.#link;
    const depth = (link.options.origin?.depth ?? 0) + 1;
    if (depth > limits.depth)
      throw exceeding(link.reports, extension)(
        "subagents are nested too deeply",
        "subagent-depth",
        limits.depth,
      );
    if (work.type === "tool") return this.#tool(work.call, feed);
    const budget = link.options.origin?.budget ?? this.#budget(extension);
    const task = work.type === "task" ? checkedTask(work.task) : undefined;
    const parent = new Parent(this.#binding, task?.folder);
    // A subagent's models are metered already.
    const { modelRuntime: models } = parent.session;
    const modelRuntime = link.options.origin ? models : budget.metered(models, limits);
    return budget.run(limits, () => {
      if (!task) return this.#stream(modelRuntime, (work as { request: ModelRequest }).request, feed);
      const root = link.options.origin?.root ?? this.#binding.view.context.cwd;
      const origin = { budget, depth, variables: task.variables ?? {}, root, folder: parent.folder };
      return runSubagent({ link, parent, extension, task, origin, modelRuntime }, feed);
    });
  }

  async #tool({ folder, toolCallId, toolName, input }: Fields, feed: Feed): Promise<void> {
    const parent = new Parent(this.#binding, typeof folder === "string" ? folder : undefined);
    const call = {
      toolCallId: lineOf(toolCallId, "`toolCallId`"),
      toolName: lineOf(toolName, "`toolName`"),
      input: fieldsOf(input, "a tool's `input`"),
    };
    // Each partial result takes the place of the last, so a reader that is behind loses nothing.
    const onUpdate = (partial: unknown): void => void (feed.isFull || feed.push({ partial }));
    feed.push(await parent.call(call, feed.closed, onUpdate));
  }

  #budget(extension: string): Budget {
    const budget =
      this.#budgets.get(extension) ??
      new Budget(
        (message) => this.#usage.record(extension, message),
        exceeding(this.#link.reports, extension),
      );
    this.#budgets.set(extension, budget);
    return budget;
  }
}

/** A tool without its code. */
function described(tool: ToolDefinition): object {
  const { name, label, description, parameters, outputSchema, promptSnippet, promptGuidelines } = tool;
  const { constrainedSampling, executionMode } = tool;
  return {
    name,
    label,
    description,
    parameters,
    outputSchema,
    promptSnippet,
    promptGuidelines,
    constrainedSampling,
    executionMode,
  };
}
