// The extensions' tools, as Pi's.

import type { AgentToolResult, ExtensionToolContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Session } from "../session.ts";
import type { Turn } from "../turn.ts";
import type { Fields, RegisteredTool, ToolCall, ToolResult } from "../types.ts";
import type { Binding } from "./binding.ts";
import { definitionFields, hasControls, plainResult } from "./checks.ts";

/** An aborted tool has the host's grace time to answer. This is for a server that is stuck. */
const ABORT_MS = 5000;

interface Running {
  onUpdate: (partial: unknown) => void;
  context?: ExtensionToolContext;
}

export class Tools {
  readonly #binding: Binding;
  readonly #current = new Map<string, ToolDefinition>();
  readonly #running = new Map<string, Running>();
  /** What `prepareArguments` must give for the calls of the model's last message. */
  readonly #prepared = new Map<string, () => unknown>();
  /** Tools that overlap share one turn, which lasts only as long as they do. */
  #turn: { begun: Promise<Turn>; users: number } | undefined;

  constructor(binding: Binding) {
    this.#binding = binding;
  }

  provides(name: string): boolean {
    return this.#current.has(name);
  }

  register(tool: RegisteredTool): void {
    const { extension, name, label, description, parameters, options } = tool;
    const { reports, terminal } = this.#binding.link;
    const definition: ToolDefinition = {
      ...definitionFields(tool),
      ...terminal.rows.renderersOf(tool),
      name,
      label,
      description,
      parameters,
      execute: async (toolCallId, input, signal, onUpdate, context) => {
        const result = await this.#execute({ toolCallId, toolName: name, input }, signal, {
          onUpdate(partial) {
            const plain = plainResult(partial);
            if (plain) onUpdate?.(plain);
            else
              reports.ignored(
                extension,
                `progress of \`${name}\` without \`content\` of text and image parts`,
              );
          },
          context,
        });
        if (hasControls(result.content))
          reports.ignored(extension, `control characters in a result of \`${name}\``);
        return resultOf(result);
      },
    };
    if (options.preparesArguments) {
      definition.prepareArguments = (input) => {
        const prepared = this.#prepared.get(keyOf(name, input));
        if (!prepared)
          reports.ignored(extension, `\`prepareArguments\` of \`${name}\`, in a call from another tool`);
        return prepared?.() ?? input;
      };
    }
    this.#current.set(name, definition);
    this.#binding.pi.registerTool(definition);
  }

  /** Pi cannot forget a tool, but it can hide it. */
  hide(name: string): void {
    const definition = this.#current.get(name);
    if (definition) this.#binding.pi.registerTool({ ...definition, exposure: "hidden" });
  }

  /** Pi prepares arguments synchronously, so the extensions are asked as soon as the model has spoken. */
  async prepare(session: Session, message: unknown, signal: AbortSignal | undefined): Promise<void> {
    const { role, content } = message as { role: string; content: Fields[] };
    if (role !== "assistant") return;
    this.#prepared.clear();
    for (const { type, id, name, arguments: input } of content) {
      if (type !== "toolCall" || !this.#current.get(name as string)?.prepareArguments) continue;
      const call = { toolCallId: id as string, toolName: name as string, input };
      const outcome = await this.#inTurn(session, (turn) => turn.prepareArguments(call, { signal })).then(
        (prepared) => () => prepared,
        (error) => () => {
          throw new Error(error.failure?.message ?? error.message);
        },
      );
      this.#prepared.set(keyOf(call.toolName, input), outcome);
    }
  }

  /** Runs `work`, during which progress under `id` goes to `running`. */
  async following<Result>(id: string, running: Running, work: () => Promise<Result>): Promise<Result> {
    this.#running.set(id, running);
    try {
      return await work();
    } finally {
      this.#running.delete(id);
    }
  }

  progress(id: string, partial: unknown): void {
    this.#running.get(id)?.onUpdate(partial);
  }

  /** A call from one tool to another, which goes through all of Pi's gates and filters. */
  async callNested({ parentToolCallId = "", toolName, input }: ToolCall): Promise<object> {
    const context = this.#running.get(parentToolCallId)?.context;
    if (!context) throw new Error("only a running tool can call another");
    const { toolCall, result, isError } = await context.executeTool(toolName, input);
    return { ...result, isError, toolCallId: toolCall.id };
  }

  async #execute(
    call: ToolCall,
    signal: AbortSignal | undefined,
    running: Required<Running>,
  ): Promise<ToolResult> {
    const runSignal = running.context.signal;
    const session = await this.#binding.enter(running.context);
    const cancel = new AbortController();
    const onAbort = (): void => {
      // Unlike cancelling, aborting the turn lets the tool give a result of its own.
      if (runSignal?.aborted) session.abort();
      setTimeout(() => cancel.abort(), runSignal?.aborted ? ABORT_MS : 0).unref();
    };
    const run = (turn: Turn): Promise<ToolResult> => {
      signal?.throwIfAborted();
      signal?.addEventListener("abort", onAbort);
      return turn
        .runTool(call, { signal: cancel.signal })
        .finally(() => signal?.removeEventListener("abort", onAbort));
    };
    return this.following(call.toolCallId, running, () => this.#inTurn(session, run));
  }

  async #inTurn<Result>(session: Session, work: (turn: Turn) => Promise<Result>): Promise<Result> {
    this.#turn ??= { begun: session.turn(), users: 0 };
    const shared = this.#turn;
    shared.users++;
    let turn: Turn | undefined;
    try {
      turn = await shared.begun;
      return await work(turn);
    } finally {
      if (--shared.users === 0) {
        this.#turn = undefined;
        turn?.end();
      }
    }
  }
}

function keyOf(name: string, input: unknown): string {
  return `${name} ${JSON.stringify(input)}`;
}

/** A bare error is thrown, as the extension's own tool would have thrown it. */
function resultOf({ isError, ...given }: ToolResult): AgentToolResult<unknown> {
  const result = plainResult(given);
  if (!result)
    throw new Error("a tool's result needs `content` of text and image parts, and any `usage` in Pi's shape");
  const [first, ...rest] = result.content;
  if (isError && Object.keys(result).length === 1 && rest.length === 0 && first?.type === "text")
    throw new Error(first.text);
  return isError ? { ...result, isError } : result;
}
