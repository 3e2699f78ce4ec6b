// How Pi's events differ from the JSON that crosses: what is not JSON in a payload, what a handler may
// edit in place, which the host takes as fields of the result, and how Pi reads a result.

import * as history from "carrel:extension/history@1.0.0";
import { type EventFields, NOTIFICATIONS } from "../generated/events.ts";
import { callOn } from "../runtime/imports.ts";
import { ownContext } from "../runtime/instance.ts";
import type { Call } from "./call.ts";
import {
  asItIs,
  encodeAgentStart,
  encodeInput,
  encodePayload,
  encodeToolResult,
  encodeVeto,
  type Fields,
  type Handling,
  type Readings,
  unlessFalsy,
  unlessNull,
} from "./event-results.ts";
import { optionalFromHost, stringify } from "./json.ts";
import { hasChanged, snapshotOf } from "./lazy/index.ts";
import { encodeUserBash } from "./user-bash.ts";

export interface Shape {
  /** Pi ignores the result. */
  notifies?: true;
  /** The fields of a result. */
  readings?: Readings;
  /** Fields of the event whose objects may be edited in place. */
  editable?: string[];
  /** Fields of the event that may be given another value. */
  assignable?: string[];
  /** Fields whose objects are the agent's own in Pi, so that an edit there lasts. Here it cannot. */
  copied?: string[];
  /** Adds what JSON cannot carry. */
  revive?: (event: Fields, call: Call) => void;
  /** Makes the answer. By default returned fields win over edits. */
  encode?: (handling: Handling) => unknown;
}

function addSignal(event: Fields, call: Call): void {
  event.signal = call.signal;
}

/** As JSON it is what the agent sent, until the handler edits it. */
function setOf(paths: unknown): Set<unknown> {
  const set = new Set(Array.isArray(paths) ? paths : []);
  const unedited = stringify([...set]);
  const toJSON = (): unknown => (stringify([...set]) === unedited ? paths : [...set]);
  return Object.defineProperty(set, "toJSON", { value: toJSON });
}

function reviveCompaction(event: Fields, call: Call): void {
  addSignal(event, call);
  const files = (event.preparation as { fileOps?: Fields } | undefined)?.fileOps ?? {};
  for (const [kind, paths] of Object.entries(files)) files[kind] = setOf(paths);
}

/** As in Pi, the prompt follows the options while the handler edits them. */
function reviveAgentStart(event: Fields, call: Call): void {
  const { systemPrompt, systemPromptOptions: options } = event;
  if (typeof systemPrompt !== "string") return;
  const unedited = snapshotOf(options);
  const get = (): string => {
    if (!hasChanged(options, unedited)) return systemPrompt;
    const current = stringify(options);
    return optionalFromHost(callOn(ownContext(), history.renderSystemPrompt, current)) ?? systemPrompt;
  };
  call.systemPrompt = get;
  Object.defineProperty(event, "systemPrompt", { get, enumerable: true, configurable: true });
}

/** Holds the table below to the fields that the host has. */
type Shapes = {
  [Event in keyof EventFields]?: Omit<Shape, "readings"> & {
    readings?: { [Field in EventFields[Event]["result"][number]]?: Readings[string] };
  } & { [List in "editable" | "assignable" | "copied"]?: EventFields[Event]["payload"][number][] };
};

const VETO = { cancel: Boolean };
const BOUNDARY = { entries: (entries: unknown) => entries ?? [], continue: Boolean };
const CONTEXT: Shapes["context"] = { readings: { messages: unlessFalsy }, editable: ["messages"] };
const orEmpty = (text: unknown): unknown => text ?? "";

const PARTICULARS: Shapes = {
  agent_end: { copied: ["messages"] },
  message_start: { copied: ["message"] },
  session_compact: { copied: ["compactionEntry"] },
  session_tree: { copied: ["summaryEntry"] },
  tool_execution_start: { copied: ["args"] },
  tool_execution_end: { copied: ["result"] },
  session_info_changed: { revive: (event) => Object.assign(event, { name: event.name ?? undefined }) },
  resources_discover: {
    readings: { skillPaths: unlessFalsy, promptPaths: unlessFalsy, themePaths: unlessFalsy },
  },
  session_before_switch: { readings: VETO, encode: encodeVeto },
  session_before_fork: { readings: { ...VETO, skipConversationRestore: Boolean }, encode: encodeVeto },
  session_before_compact: {
    readings: { ...VETO, compaction: unlessFalsy },
    editable: ["preparation"],
    revive: reviveCompaction,
    encode: encodeVeto,
  },
  session_before_tree: {
    readings: {
      ...VETO,
      summary: unlessFalsy,
      customInstructions: orEmpty,
      replaceInstructions: Boolean,
      label: orEmpty,
    },
    editable: ["preparation"],
    revive: addSignal,
    encode: encodeVeto,
  },
  session_before_metadata_change: { readings: { ...VETO, update: unlessFalsy }, editable: ["update"] },
  input: {
    readings: { action: asItIs, text: asItIs, images: unlessNull },
    editable: ["images"],
    encode: encodeInput,
  },
  before_agent_start: {
    readings: { message: unlessFalsy, systemPrompt: unlessNull, systemPromptOptions: unlessNull },
    editable: ["systemPromptOptions", "images", "message"],
    revive: reviveAgentStart,
    encode: encodeAgentStart,
  },
  agent_before_settle: { readings: BOUNDARY, editable: ["entries"] },
  turn_end: { readings: BOUNDARY, editable: ["entries"], copied: ["message", "toolResults"] },
  context: CONTEXT,
  context_with_system: CONTEXT,
  before_provider_request: { editable: ["payload"], encode: encodePayload },
  before_provider_headers: { editable: ["headers"], encode: ({ edits }) => edits },
  cache_warming_decision: { readings: { action: unlessNull } },
  message_end: { readings: { message: unlessFalsy }, editable: ["message"] },
  tool_call: {
    readings: {
      block: Boolean,
      reason: (reason) => (reason ? String(reason) : undefined),
      terminate: (terminate) => terminate === true,
    },
    editable: ["input"],
  },
  tool_result: {
    readings: {
      content: asItIs,
      details: asItIs,
      structuredContent: asItIs,
      isError: (isError) => (isError === null ? null : Boolean(isError)),
      usage: asItIs,
    },
    editable: ["content", "details", "structuredContent", "usage"],
    assignable: ["content", "details", "structuredContent", "isError", "usage"],
    encode: encodeToolResult,
  },
  user_bash: { encode: ({ result }) => encodeUserBash(result) },
};

const SHAPES = new Map(Object.entries(PARTICULARS) as [string, Shape][]);
for (const name of NOTIFICATIONS) SHAPES.set(name, { ...SHAPES.get(name), notifies: true });

/** For any other event, such as one that an embedder adds. The host judges its fields. */
const PLAIN: Shape = { encode: ({ result }) => (typeof result === "object" ? result : undefined) };

export function shapeOf(event: string): Shape {
  return SHAPES.get(event) ?? PLAIN;
}
