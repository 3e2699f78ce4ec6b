// The agent's side of a session.

import type { Session } from "./session.ts";
import type { Turn } from "./turn.ts";
import type {
  Failure,
  Fields,
  Level,
  Registrations,
  Replacement,
  Report,
  ToolCall,
  ToolResult,
} from "./types.ts";

export type Dialog = { title: string; timeoutMs: number | null } & (
  | { type: "confirm"; message: string }
  | { type: "select"; options: string[] }
  | { type: "input"; placeholder: string | null }
  | { type: "editor"; prefill: string | null }
);

export type Notice =
  | { type: "notify"; text: string; level: Level }
  | { type: "status"; key: string; text: string | null }
  | { type: "widget"; key: string; lines: string[] | null; placement: "aboveEditor" | "belowEditor" | null }
  | { type: "title" | "editorText"; text: string }
  | { type: "hint"; name: string; value: unknown };

export interface Message {
  /** Null for a message sent as the user. */
  customType: string | null;
  content: string | Fields[];
  display: boolean;
  details: unknown;
  deliverAs: "steer" | "followUp" | "nextTurn" | null;
  triggerTurn: boolean | null;
  /** Whether a leading `/name` should be expanded. */
  expand: boolean;
}

export interface ModelRequest {
  operation: string;
  provider: string;
  id: string;
  input: unknown;
  options: Fields;
}

/** Something that an extension asked for, which an agent that runs its own sessions may carry out. */
export type Request =
  | { type: "replace"; replacement: Replacement; awaited: boolean }
  | { type: "compact"; instructions: string | null; awaited: boolean }
  | { type: "navigate"; targetId: string; options: Fields }
  | { type: "callTool"; call: ToolCall };

/**
 * What to do about a guard that cannot decide. `retry` asks it again, and accepts that a restart has
 * reset its state. `without` leaves its extension out until the next reload. Null stops the event.
 */
export type Recovery = "retry" | "without" | null;

/** A turn that an extension asked for. It is given up unless `begin` is called before `sendMessage` returns. */
export interface QueuedTurn {
  begin(): Promise<Turn>;
}

/** `signal` fires when the answer is no longer wanted. A dialog should then be withdrawn. */
type Method<Params, Result> = (params: Params, signal: AbortSignal) => Result | Promise<Result>;
type Getter<Result> = Method<object, Result>;
type From<Params> = Params & { extension: string };

/** What the server asks, and waits for. */
export interface Questions {
  /** Runs in each epoch, when the extensions have registered and before any gets `session_start`. */
  beforeStart: Method<{ session: Session }, void>;
  /** Answers true or false, the chosen option, the text, or nothing if it was dismissed. */
  ask: Method<From<{ dialog: Dialog }>, boolean | string | null | undefined>;
  /** Puts a guard's failure to the user. It is called only while `info.hasUI` is true. */
  recover: Method<{ failure: Failure }, Recovery | undefined>;
  sendMessage: Method<From<{ message: Message; turn: QueuedTurn | undefined }>, void>;
  appendEntry: Method<From<{ entry: Fields }>, void>;
  entries: Method<{ selection: "all" | "branch" }, readonly object[]>;
  entry: Method<{ id: string }, object | null | undefined>;
  leafId: Getter<string | null | undefined>;
  header: Getter<object>;
  systemPrompt: Getter<string>;
  systemPromptOptions: Getter<object>;
  /** During `before_agent_start`, the system prompt that these options would give. Null if it cannot say. */
  renderSystemPrompt: Method<{ options: Fields }, string | null>;
  hasPendingMessages: Getter<boolean>;
  contextUsage: Getter<object | null | undefined>;
  tools: Getter<readonly object[]>;
  activeTools: Getter<string[] | null>;
  setActiveTools: Method<{ names: string[] }, void>;
  runTool: Method<{ call: ToolCall }, ToolResult>;
  commands: Getter<readonly object[]>;
  model: Getter<object | null | undefined>;
  models: Method<{ catalogue: "all" | "available" | "scoped" }, readonly object[]>;
  setModel: Method<{ provider: string; id: string }, boolean>;
  thinkingLevel: Getter<string>;
  setThinkingLevel: Method<{ level: string }, void>;
  callModel: Method<From<{ request: ModelRequest }>, unknown>;
  /** Answers null to let the host carry it out. */
  takeOver: Method<From<{ request: Request }>, object | null>;
  checkReplacement: Method<{ replacement: Replacement }, void>;
  replace: Method<{ replacement: Replacement }, void>;
  prepareCompaction: Getter<object>;
  compact: Method<{ instructions: string | null; supplied: Fields | null }, object>;
  navigate: Method<{ targetId: string; options: Fields; summary: Fields | null }, void>;
}

/** What the server tells, and does not wait for. */
export interface News {
  report(params: { report: Report }): void;
  /** Show which extension it is from. */
  show(params: From<{ notice: Notice }>): void;
  progress(params: { callId: string; partial: unknown }): void;
  publish(params: From<{ channel: string; data: unknown }>): void;
  nameChanged(params: { name: string | null }): void;
  registrationsChanged(params: { epoch: number; registrations: Registrations }): void;
  abort(params: object): void;
  shutdown(params: object): void;
}

/** Give only what you have. The rest is answered by an agent in the server's memory. */
export type Agent = Partial<Questions & News>;

/** The methods that the server must be told an agent has. */
const DECLARED = {
  activeTools: true,
  appendEntry: true,
  ask: true,
  beforeStart: true,
  callModel: true,
  checkReplacement: true,
  commands: true,
  compact: true,
  contextUsage: true,
  entries: true,
  entry: true,
  hasPendingMessages: true,
  header: true,
  leafId: true,
  model: true,
  models: true,
  navigate: true,
  prepareCompaction: true,
  recover: true,
  renderSystemPrompt: true,
  replace: true,
  runTool: true,
  sendMessage: true,
  setActiveTools: true,
  setModel: true,
  setThinkingLevel: true,
  shutdown: true,
  systemPrompt: true,
  systemPromptOptions: true,
  takeOver: true,
  thinkingLevel: true,
  tools: true,
} satisfies Record<keyof Questions | "shutdown", true>;

export function answersOf(agent: Agent): string[] {
  return Object.keys(DECLARED).filter((method) => agent[method as keyof Agent]);
}
