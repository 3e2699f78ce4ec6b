// A tool's result in each of the shapes that OpenCode gives it, as Pi's result and back again.

import { isDeepStrictEqual } from "node:util";
import type { Fields, ToolResult } from "../types.ts";
import type { McpOutput, Output, Place, ToolPart } from "./api.ts";
import { contentOf, filesOf, fromMcp, isFields, textOf, toMcp } from "./content.ts";

/** In the metadata of a result that was stored as the filters left it. It outlasts this process. */
const FILTERED = "carrelFiltered";

export function resultOfOutput(tool: string, output: Output | McpOutput): ToolResult {
  const details = output.metadata ?? {};
  if ("content" in output) {
    const { content, structuredContent } = output;
    return { content: fromMcp(content), details, structuredContent, isError: false };
  }
  // OpenCode counts a command that fails as a success, and Pi does not.
  const isError = tool === "bash" && "exit" in details && details.exit !== 0;
  return { content: contentOf(output.output, output.attachments), details, isError };
}

/** Writes into `output` what the filters made of `given`. */
export function editOutput(
  output: Output | McpOutput,
  given: ToolResult,
  result: ToolResult,
  place: Place,
): void {
  output.metadata = metadataOf(result);
  const isEdited = !isDeepStrictEqual(given.content, result.content);
  if ("content" in output) {
    output.structuredContent = result.structuredContent;
    if (isEdited) output.content = toMcp(result.content);
  } else if (isEdited) {
    output.output = textOf(result.content);
    output.attachments = filesOf(result.content, place);
  }
}

export function outputOf(result: ToolResult, place: Place): Output {
  const { content } = result;
  return { output: textOf(content), attachments: filesOf(content, place), metadata: metadataOf(result) };
}

export function isFiltered({ state }: ToolPart): boolean {
  return state.status === "completed" && state.metadata?.[FILTERED] === true;
}

export function hasEnded({ state }: ToolPart): boolean {
  return state.status === "completed" || state.status === "error";
}

/** What the model would be shown. */
export function resultOfPart(part: ToolPart): ToolResult {
  if (!hasEnded(part)) return { content: contentOf("The call was interrupted"), details: {}, isError: true };
  const { state } = part;
  const { [FILTERED]: _, ...details } = state.metadata ?? {};
  if (state.status === "completed")
    return { content: contentOf(state.output ?? "", state.attachments), details, isError: false };
  const text = hasPartialOutput(details) ? details.output : state.error;
  return { content: contentOf(String(text ?? "")), details, isError: true };
}

export function editPart(part: ToolPart, { content, isError }: ToolResult): void {
  const { state } = part;
  const text = textOf(content);
  if (state.status === "error" && hasPartialOutput(state.metadata ?? {})) {
    state.metadata = { ...state.metadata, output: text };
  } else if (isError) {
    part.state = { ...state, status: "error", error: text, metadata: {} };
  } else {
    part.state = { ...state, status: "completed", output: text, attachments: filesOf(content, part) };
  }
}

/** Of a command that was aborted, OpenCode shows the model what it had printed, and not the error. */
function hasPartialOutput(metadata: Fields): boolean {
  return metadata.interrupted === true && typeof metadata.output === "string";
}

function metadataOf({ details }: ToolResult): Fields {
  return { ...(isFields(details) ? details : { details }), [FILTERED]: true };
}
