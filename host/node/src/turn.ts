import type { Addressed, Connection, Method, Result } from "./connection.ts";
import { hasKind, messageOf } from "./error.ts";
import type { Sharing } from "./sharing/index.ts";
import type {
  CallOptions,
  Compaction,
  EmitOptions,
  Fields,
  Outcome,
  ToolCall,
  ToolOutcome,
  ToolResult,
  Verdict,
} from "./types.ts";

/**
 * One run of the agent, from a prompt until it settles. Until it is ended, no other turn begins and
 * replacements wait. It does not outlive its server: from then on its calls fail, and its gate blocks.
 */
export class Turn {
  readonly #connection: Connection;
  readonly #sharing: Sharing;
  readonly #session: string;
  readonly #id: string;
  #aborted: AbortController | undefined;

  /** Use `Session.turn`. */
  constructor(connection: Connection, sharing: Sharing, session: string, id: string) {
    this.#connection = connection;
    this.#sharing = sharing;
    this.#session = session;
    this.#id = id;
  }

  /** Fires when the turn is aborted, or its server dies. Give it to the model call. */
  get signal(): AbortSignal {
    if (!this.#aborted) {
      const aborted = new AbortController();
      this.#aborted = aborted;
      const onError = (error: unknown): void => {
        if (!hasKind(error, "cancelled")) aborted.abort(error);
      };
      this.#connection.excusing(this.#request("turn/aborted", {})).then(() => aborted.abort(), onError);
    }
    return this.#aborted.signal;
  }

  emit(event: string, payload: object = {}, options?: EmitOptions): Promise<Outcome> {
    return this.#sharing.emit(this.#id, event, payload, options);
  }

  /** Asks the gates. It never rejects: whatever goes wrong, the call is blocked. */
  gate(call: ToolCall, options?: CallOptions): Promise<Verdict> {
    return this.#request("turn/gate", { call }, options).catch(blocked);
  }

  /** Gives the arguments as the extension that provides the tool has mended them. */
  prepareArguments(call: ToolCall, options?: CallOptions): Promise<unknown> {
    return this.#request("turn/prepareArguments", { call }, options);
  }

  /** Runs an extension's tool, or else the agent's. It asks no gate. A failure is an error result. */
  runTool(call: ToolCall, options?: CallOptions): Promise<ToolResult> {
    return this.#request("turn/runTool", { call }, options).catch((error) => failed(messageOf(error)));
  }

  /** Passes a result through the `tool_result` handlers. Whatever goes wrong, it is withheld. */
  filterResult(call: ToolCall, result: ToolResult, options?: CallOptions): Promise<ToolResult> {
    return this.#request("turn/filterResult", { call, result }, options).catch(withheld);
  }

  /** Prepares, gates, runs and filters one call, with its `tool_execution_*` events. */
  callTool(call: ToolCall, options?: CallOptions): Promise<ToolOutcome> {
    return this.#request("turn/callTool", { call }, options).catch((error) => {
      const { reason } = blocked(error);
      return { call, blocked: { reason, terminate: false }, result: failed(reason) };
    });
  }

  compact(compaction: Compaction = {}, options?: CallOptions): Promise<Fields | null> {
    return this.#request("turn/compact", { ...compaction }, options);
  }

  /** Cancels its calls that are still under way. It may be repeated. */
  end(): void {
    this.#connection.notify("turn/end", { session: this.#session, turn: this.#id });
  }

  [Symbol.dispose](): void {
    this.end();
  }

  #request<Name extends Method>(method: Name, params: Addressed<Name>, options?: CallOptions): Result<Name> {
    params.session = this.#session;
    params.turn = this.#id;
    return this.#connection.request(method, params, options?.signal);
  }
}

export function blocked(error: unknown): Verdict & { block: true } {
  return { block: true, reason: `Blocked: ${messageOf(error)}` };
}

export function withheld(error: unknown): ToolResult {
  return { ...failed(`The result was withheld: ${messageOf(error)}`), details: {} };
}

function failed(text: string): ToolResult {
  return { content: [{ type: "text", text }], isError: true };
}
