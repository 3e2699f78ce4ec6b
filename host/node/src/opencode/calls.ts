// Takes each tool call of a conversation through the gates once, and its result through the filters once.
//
// OpenCode has a hook after a tool only if the tool returns. An error, the output of a command that was
// aborted, and the output of the user's own `!` command are stored as they are. Those are filtered on
// their way from the store to the model.

import { messageOf } from "../error.ts";
import { withheld } from "../turn.ts";
import type { Fields, ToolCall, ToolResult } from "../types.ts";
import {
  BUILT_IN_TOOLS,
  type McpOutput,
  type Output,
  type Part,
  type StoredMessage,
  type ToolContext,
  type ToolPart,
  type ToolUse,
} from "./api.ts";
import { contentOf, isFields, textOf } from "./content.ts";
import type { Notices } from "./notices.ts";
import {
  editOutput,
  editPart,
  hasEnded,
  isFiltered,
  outputOf,
  resultOfOutput,
  resultOfPart,
} from "./results.ts";
import { piMessagesOf } from "./transcript.ts";
import type { SharedTurn } from "./turns.ts";

/** A call between its `tool_execution_start` and its `tool_execution_end`. */
interface Started {
  sessionID: string;
  time: number;
  cancel: AbortController;
}

export class Calls {
  readonly #turn: SharedTurn;
  readonly #notices: Notices;
  /** These three are by `keyOf`. */
  readonly #started = new Map<string, Started>();
  readonly #ranHere = new Set<string>();
  /** The errors that were thrown from here, which need no more filtering. */
  readonly #thrown = new Map<string, string>();
  /** By the part's id. `text` is what was filtered, since OpenCode may store a part again. */
  readonly #stored = new Map<string, { text: string; result: Promise<ToolResult> }>();
  /** The id of each session's latest message, which a new attachment must name. */
  readonly #latest = new Map<string, string>();

  constructor(turn: SharedTurn, notices: Notices) {
    this.#turn = turn;
    this.#notices = notices;
  }

  /** Throws if the call must not run. A rewrite is made in `args` itself, which OpenCode goes on to use. */
  async before(use: ToolUse, args: Fields): Promise<void> {
    const started = { sessionID: use.sessionID, time: Date.now(), cancel: new AbortController() };
    this.#started.set(keyOf(use), started);
    this.#ranHere.delete(keyOf(use));
    try {
      const input = await this.#gate(callOf(use, args), started.cancel.signal);
      if (input === args) return;
      for (const name of Object.keys(args)) delete args[name];
      Object.assign(args, input);
    } catch (error) {
      await this.#finish(use, { content: contentOf(messageOf(error)), isError: true }, true);
    }
  }

  async after(use: ToolUse, args: Fields, output: Output | McpOutput): Promise<void> {
    if (this.#ranHere.delete(keyOf(use))) return;
    const given = resultOfOutput(use.tool, output);
    const result = await this.#filter(callOf(use, args), given);
    await this.#finish(use, result, Boolean(result.isError) && !given.isError);
    const { sessionID } = use;
    editOutput(output, given, result, { sessionID, messageID: this.#latest.get(sessionID) ?? "msg_" });
  }

  /** Runs an extension's tool. It filters here, while the result is whole and has Pi's shape. */
  async run(tool: string, args: Fields, context: ToolContext): Promise<Output> {
    const use = { tool, sessionID: context.sessionID, callID: context.callID };
    const call = callOf(use, args);
    const given = await this.#turn.use((turn) => turn.runTool(call, { signal: context.abort }));
    const result = await this.#filter(call, given);
    await this.#finish(use, result, Boolean(result.isError));
    this.#ranHere.add(keyOf(use));
    return outputOf(result, context);
  }

  /** Gates and filters a read that OpenCode has already made for a prompt. */
  async review(call: ToolCall, content: Fields[]): Promise<ToolResult> {
    const verdict = await this.#turn.use((turn) => turn.gate(call));
    if (verdict.block) return withheld(verdict.reason);
    if (verdict.input) return withheld("a gate rewrote the call, but OpenCode had read the file already");
    return this.#filter(call, { content, details: {}, isError: false });
  }

  /** Hears that a part was stored. A failed call ends here, as the model may never be asked again. */
  notice(part: Part): void {
    this.#latest.set(part.sessionID, part.messageID);
    if (part.type === "tool" && part.state.status === "error" && this.#started.has(keyOf(part)))
      void this.#filterStored(part);
  }

  /** OpenCode would still run a call whose gate agrees after the user has aborted. */
  cancel(sessionID: string): void {
    for (const started of this.#started.values()) {
      if (started.sessionID === sessionID) started.cancel.abort();
    }
  }

  /** Filters, in place, the results in a copy of the history that were stored unfiltered. */
  async filterHistory(messages: StoredMessage[]): Promise<void> {
    for (const part of messages.flatMap(({ parts }) => parts)) {
      if (part.type !== "tool" || isFiltered(part) || part.state.time?.compacted) continue;
      if (hasEnded(part)) editPart(part, await this.#filterStored(part));
    }
  }

  async asPiMessages(messages: StoredMessage[]): Promise<Fields[]> {
    await this.filterHistory(messages);
    return messages.flatMap(piMessagesOf);
  }

  #gate(call: ToolCall, signal: AbortSignal): Promise<unknown> {
    const { toolCallId, toolName } = call;
    return this.#turn.use(async (turn) => {
      const own = this.#turn.session.registrations.tools.find(({ name }) => name === toolName);
      const start = { toolCallId, toolName, args: call.input };
      await turn.emit("tool_execution_start", start, { signal });
      if (own && BUILT_IN_TOOLS.includes(toolName)) throw new Error(cannotReplace(own.extension, toolName));
      const input = own?.options.preparesArguments
        ? await turn.prepareArguments(call, { signal })
        : call.input;
      if (!isFields(input)) throw new Error(`the arguments of \`${toolName}\` must be an object`);
      const verdict = await turn.gate({ ...call, input }, { signal });
      if (verdict.terminate)
        this.#notices.error("a gate asked to end the turn, but OpenCode only blocks the call");
      if (verdict.block) throw new Error(verdict.reason);
      return verdict.input ?? input;
    });
  }

  #filter(call: ToolCall, result: ToolResult): Promise<ToolResult> {
    return this.#turn.use((turn) => turn.filterResult(call, result)).catch(withheld);
  }

  #filterStored(part: ToolPart): Promise<ToolResult> {
    const given = resultOfPart(part);
    const text = textOf(given.content);
    const known = this.#stored.get(part.id);
    if (known?.text === text) return known.result;
    const filter = async (): Promise<ToolResult> => {
      const result = await this.#filter(callOf(part, part.state.input), given);
      await this.#finish(part, result, false);
      return result;
    };
    const result = this.#thrown.get(keyOf(part)) === text ? Promise.resolve(given) : filter();
    this.#stored.set(part.id, { text, result });
    return result;
  }

  /** `throws` makes an error of the result, in the only way that OpenCode has. */
  async #finish(use: ToolUse, result: ToolResult, throws: boolean): Promise<void> {
    const started = this.#started.get(keyOf(use));
    this.#started.delete(keyOf(use));
    if (started) {
      const { isError = false } = result;
      const end = { toolCallId: use.callID, toolName: use.tool, result, isError };
      await this.#turn
        .use((turn) => turn.emit("tool_execution_end", { ...end, durationMs: Date.now() - started.time }))
        .catch((error) =>
          this.#notices.log(`tool_execution_end was not sent: ${messageOf(error)}`, "warning"),
        );
    }
    if (!throws) return;
    const text = textOf(result.content);
    this.#thrown.set(keyOf(use), text);
    throw new Error(text);
  }
}

function cannotReplace(extension: string, tool: string): string {
  const cause = "that would skip OpenCode's permission rules for it";
  return `\`${extension}\` cannot replace OpenCode's \`${tool}\`, as ${cause}; leave the extension out of OpenCode`;
}

function callOf({ tool, callID }: ToolUse, input: Fields): ToolCall {
  return { toolCallId: callID, toolName: tool, input };
}

/** Some providers number their calls from zero in each session. */
function keyOf({ sessionID, callID }: ToolUse): string {
  return `${sessionID} ${callID}`;
}
