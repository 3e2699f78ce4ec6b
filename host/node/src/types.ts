// The values that cross the protocol. Later versions may add fields, and cases to the unions.

/** A JSON object in the shape that Pi gives it. */
export type Fields = Record<string, unknown>;

export type Level = "debug" | "info" | "warning" | "error";
export type FlagValue = boolean | string;

export interface SessionInfo {
  id?: string;
  file?: string;
  mode?: "tui" | "rpc" | "json" | "print";
  /** Dialogs are asked only if this is true. */
  hasUI?: boolean;
  projectTrusted?: boolean;
}

/** What extensions may read at any moment, and so must be told ahead. */
export interface SessionState {
  info?: SessionInfo;
  flags?: Record<string, FlagValue>;
  /** False while the agent is busy with work that holds no `Turn`. */
  idle?: boolean;
  /** Setting it sends no event; `Session.rename` does. */
  name?: string | null;
  /** The names of the agent's own tools. Replacing one needs `tools.control`. */
  tools?: string[];
}

export interface Failure {
  extension: string;
  /** An event's name, or `activate`, `background`, `tool NAME`, `command NAME` or `hook NAME`. */
  event: string;
  kind:
    | "threw"
    | "trapped"
    | "limit"
    | "denied"
    | "unsupported"
    | "restarted"
    | "malformed"
    | "clash"
    | "aborted"
    | "shutOff";
  message: string;
  trace: string | null;
}

export interface Denial {
  capability: string;
  /** The grant that would allow it, if any would. */
  grant: string | null;
  message: string;
}

export type Report =
  | ({ type: "failure" | "leftOut" } & Failure)
  | { type: "restarted"; extension: string }
  | { type: "denied"; extension: string; operation: string; denial: Denial }
  /** It met a limit, or used something that Carrel does not support. */
  | { type: "refused"; extension: string; operation: string; message: string }
  | { type: "used"; extension: string; operation: string; grant: string }
  | { type: "log"; extension: string; level: Level; text: string };

export interface Outcome {
  /** The handlers' results, combined into one. Null if they changed nothing. */
  result: unknown;
  failures: Failure[];
  /**
   * Why a guard could not decide. What the event announces must then not go on, and `result` is a
   * stand-in that has none of its content.
   */
  stopped?: string;
}

export interface ToolCall {
  toolCallId: string;
  toolName: string;
  input: unknown;
  parentToolCallId?: string;
}

export interface ToolResult {
  content: Fields[];
  details?: unknown;
  structuredContent?: unknown;
  usage?: Fields;
  isError?: boolean;
  terminate?: boolean;
}

/** `input` is there if a gate rewrote the arguments. */
export type Verdict = { block: true; reason: string; terminate?: boolean } | { block: false; input?: Fields };

export interface ToolOutcome {
  call: ToolCall;
  blocked: { reason: string; terminate: boolean } | null;
  result: ToolResult;
}

export interface RegisteredTool {
  extension: string;
  name: string;
  label: string;
  description: string;
  parameters: Fields;
  /** The other data fields of Pi's tool definition, and `preparesArguments`. */
  options: Fields;
}

export interface Registrations {
  /** Those that were not left out. */
  extensions: string[];
  tools: RegisteredTool[];
  commands: { extension: string; name: string; description: string; completesArguments: boolean }[];
  flags: {
    extension: string;
    name: string;
    description: string;
    isBoolean: boolean;
    default: FlagValue | null;
  }[];
  shortcuts: { extension: string; key: string; description: string }[];
  /**
   * One for each handler. One without `content` is told only that the event happened. A `guard` may
   * block or edit what the event announces.
   */
  events: { extension: string; event: string; content: boolean; guard: boolean }[];
  channels: string[];
}

export type Replacement =
  | { type: "reload" }
  | { type: "new"; parent?: string | null }
  | { type: "fork"; entryId?: string | null; position: "before" | "at" }
  | { type: "switch"; target: string };

export interface Compaction {
  reason?: "manual" | "threshold" | "overflow";
  instructions?: string;
}

export interface ExtensionStatistics {
  extension: string;
  calls: number;
  blocks: number;
  denials: number;
  errors: number;
  restarts: number;
  timeMs: number;
  memory: number;
  peakMemory: number;
}

export interface SessionStatistics {
  epoch: number;
  idle: boolean;
  /** This client's other requests that are under way. */
  requests: number;
  queuedBytes: number;
  /** Reports and notices that were dropped because this client was behind. */
  droppedMessages: number;
  extensions: ExtensionStatistics[];
}

export interface HostStatistics {
  sessions: number;
  instances: number;
  memory: number;
  queuedBytes: number;
}

/** The server's side of the handshake. */
export interface ServerInfo {
  protocol: number;
  version: string;
  apiVersion: string;
  maxMessageSize: number;
  /** The configuration file, which need not exist. */
  config: string;
  /** The events that a client may send. */
  events: string[];
}

export interface CallOptions {
  /** Cancels the call, which aborts the handler, tool or command that it waits for. */
  signal?: AbortSignal | undefined;
}
