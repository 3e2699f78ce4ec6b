// How Pi's events differ from the JSON that crosses: what is not JSON in a payload, and what a
// handler may edit in place, which the host takes as fields of the result.

import type { Call } from "./call.ts";
import { encodeUserBash } from "./user-bash.ts";

export type Fields = Record<string, unknown>;

export interface Shape {
  /** Pi ignores the result. */
  notifies?: true;
  /** Fields of the event that may be edited in place. */
  editable?: string[];
  /** Adds what JSON cannot carry. */
  revive?: (event: Fields, call: Call) => void;
  /** Makes the answer from what was returned and the edits. By default returned fields win. */
  encode?: (result: unknown, edits: Fields | undefined, event: Fields) => unknown;
}

export function merge(result: unknown, edits: Fields | undefined): Fields | undefined {
  if (typeof result !== "object" || result === null) return edits;
  const merged = { ...edits };
  for (const [field, value] of Object.entries(result)) {
    if (value !== undefined) merged[field] = value;
  }
  return merged;
}

function addSignal(event: Fields, call: Call): void {
  event.signal = call.signal;
}

function reviveCompaction(event: Fields, call: Call): void {
  addSignal(event, call);
  const files = (event.preparation as { fileOps?: Fields } | undefined)?.fileOps ?? {};
  for (const [kind, paths] of Object.entries(files)) files[kind] = new Set(Array.isArray(paths) ? paths : []);
}

function encodeVerdict(result: unknown, edits: Fields | undefined): unknown {
  if (!result) return edits;
  const { block, reason, terminate } = result as Fields;
  return {
    ...edits,
    block: block ? true : undefined,
    reason: reason == null ? undefined : String(reason),
    terminate: terminate ? true : undefined,
  };
}

/** Returning the prompt as it was is common, and should not need `context.edit`. */
function encodeAgentStart(result: unknown, edits: Fields | undefined, event: Fields): unknown {
  const merged = merge(result, edits);
  if (merged && merged.systemPrompt === event.systemPrompt && !edits) merged.systemPrompt = undefined;
  return merged;
}

const NOTIFICATIONS = [
  "after_provider_response",
  "agent_end",
  "agent_settled",
  "agent_start",
  "mcp_servers_change",
  "message_start",
  "message_update",
  "model_select",
  "provider_stream_event",
  "session_compact",
  "session_compact_failed",
  "session_metadata_change",
  "session_shutdown",
  "session_start",
  "session_tree",
  "thinking_level_select",
  "tool_execution_end",
  "tool_execution_start",
  "tool_execution_update",
  "turn_start",
  "ui_prompt_end",
  "ui_prompt_start",
];

const SHAPES = new Map<string, Shape>([
  ...NOTIFICATIONS.map((name): [string, Shape] => [name, { notifies: true }]),
  [
    "session_info_changed",
    { notifies: true, revive: (event) => Object.assign(event, { name: event.name ?? undefined }) },
  ],
  ["session_before_compact", { revive: reviveCompaction }],
  ["session_before_tree", { revive: addSignal }],
  ["session_before_metadata_change", { editable: ["update"] }],
  ["before_agent_start", { editable: ["systemPromptOptions"], encode: encodeAgentStart }],
  ["agent_before_settle", { editable: ["entries"] }],
  ["turn_end", { editable: ["entries"] }],
  ["context", { editable: ["messages"] }],
  ["context_with_system", { editable: ["messages"] }],
  [
    "before_provider_request",
    { editable: ["payload"], encode: (result, edits) => (result === undefined ? edits?.payload : result) },
  ],
  ["before_provider_headers", { editable: ["headers"], encode: (_result, edits) => edits }],
  ["message_end", { editable: ["message"] }],
  ["tool_call", { editable: ["input"], encode: encodeVerdict }],
  ["tool_result", { editable: ["content", "details"] }],
  ["user_bash", { encode: encodeUserBash }],
]);

const PLAIN: Shape = {};

export function shapeOf(event: string): Shape {
  return SHAPES.get(event) ?? PLAIN;
}
