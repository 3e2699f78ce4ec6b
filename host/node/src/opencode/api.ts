// The parts of OpenCode 1.19's plugin interface that Carrel uses. They are declared here because the
// plugin is installed without any packages beside it.

import type { Fields } from "../types.ts";

export interface PluginInput {
  client: Client;
  /** The working folder of all the sessions that this copy of the plugin serves. */
  directory: string;
}

/** A failed request does not reject: it has `error` in place of `data`. */
type Reply<Data> = Promise<{ data?: Data; error?: unknown }>;
type OfSession = { path: { id: string } };

export interface Client {
  session: {
    get(request: OfSession): Reply<SessionRecord>;
    messages(request: OfSession): Reply<StoredMessage[]>;
    abort(request: OfSession): Reply<unknown>;
  };
  tui: { showToast(request: { body: { title: string; message: string; variant: string } }): Reply<unknown> };
  app: { log(request: { body: { service: string; level: string; message: string } }): Reply<unknown> };
}

export interface SessionRecord {
  id: string;
  /** Set in a subagent's session. */
  parentID?: string;
  title: string;
  time: { created: number };
}

export interface MessageInfo {
  id: string;
  sessionID: string;
  role: "user" | "assistant";
  agent: string;
  time: { created: number };
  providerID?: string;
  modelID?: string;
  finish?: string;
  error?: { name: string; data?: { message?: string } };
  cost?: number;
  tokens?: { input: number; output: number; cache: { read: number; write: number } };
}

export interface StoredMessage {
  info: MessageInfo;
  parts: Part[];
}

/** Where a part is stored. */
export interface Place {
  sessionID: string;
  messageID: string;
}

interface BasePart extends Place {
  id: string;
  /** Whether OpenCode added it, and not the person. */
  synthetic?: boolean;
}

export interface TextPart extends BasePart {
  type: "text" | "reasoning";
  text: string;
}

export interface FilePart extends BasePart {
  type: "file";
  mime: string;
  url: string;
}

/** A command's prompt for a subagent. */
export interface SubtaskPart extends BasePart {
  type: "subtask";
  prompt: string;
}

export interface ToolPart extends BasePart {
  type: "tool";
  tool: string;
  callID: string;
  state: {
    status: "pending" | "running" | "completed" | "error";
    input: Fields;
    output?: string;
    error?: string;
    metadata?: Fields;
    attachments?: FilePart[];
    time?: { compacted?: number };
  };
}

/** There are other kinds, which hold nothing for the model. */
export type Part = TextPart | FilePart | SubtaskPart | ToolPart;

export interface ToolUse {
  tool: string;
  sessionID: string;
  callID: string;
}

export interface Output {
  title?: string;
  output: string;
  metadata?: Fields;
  attachments?: FilePart[];
}

/** An MCP server's result, which the hook gets before OpenCode has made an `Output` of it. */
export interface McpOutput {
  content: Fields[];
  structuredContent?: unknown;
  metadata?: Fields;
}

export interface ToolContext extends Place {
  callID: string;
  abort: AbortSignal;
  /** Applies the user's permission rules. It rejects if they, or the user, refuse. */
  ask(request: { permission: string; patterns: string[]; always: string[]; metadata: Fields }): Promise<void>;
}

export interface Tool {
  description: string;
  args: Fields;
  execute(input: Fields, context: ToolContext): Promise<Output>;
}

/** There are other kinds. */
export type BusEvent =
  | { type: "session.idle"; properties: { sessionID: string } }
  | { type: "session.deleted"; properties: { info: SessionRecord } }
  | { type: "message.updated"; properties: { info: MessageInfo } }
  | { type: "message.part.updated"; properties: { part: Part } };

/** A hook stops what it announces by throwing, and edits by changing its last argument in place. */
export interface Hooks {
  readonly tool: Record<string, Tool>;
  "tool.definition"(input: { toolID: string }, output: { description: string; jsonSchema?: Fields }): void;
  "tool.execute.before"(input: ToolUse, output: { args: Fields }): Promise<void>;
  /** There is no output if a command's subagent failed. */
  "tool.execute.after"(input: ToolUse & { args: Fields }, output?: Output | McpOutput): Promise<void>;
  "shell.env"(input: { sessionID?: string }): Promise<void>;
  "chat.message"(
    input: { sessionID: string },
    output: { message: MessageInfo; parts: Part[] },
  ): Promise<void>;
  "chat.params"(input: { sessionID: string; agent: string; message: MessageInfo }): Promise<void>;
  "experimental.chat.messages.transform"(input: object, output: { messages: StoredMessage[] }): Promise<void>;
  "experimental.chat.system.transform"(
    input: { sessionID?: string },
    output: { system: string[] },
  ): Promise<void>;
  /** OpenCode does not wait for it. */
  event(input: { event: BusEvent }): void;
  dispose(): Promise<void>;
}

export const BUILT_IN_TOOLS: readonly string[] = [
  "apply_patch",
  "bash",
  "edit",
  "execute",
  "glob",
  "grep",
  "invalid",
  "list_mcp_resource_templates",
  "list_mcp_resources",
  "lsp",
  "plan_exit",
  "question",
  "read",
  "read_mcp_resource",
  "skill",
  "task",
  "todowrite",
  "webfetch",
  "websearch",
  "write",
];

export async function dataOf<Data>(reply: Reply<Data>, what: string): Promise<Data> {
  const { data, error } = await reply;
  if (data === undefined) throw new Error(`OpenCode did not give ${what}: ${JSON.stringify(error)}`);
  return data;
}
