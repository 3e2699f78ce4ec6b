// For `@file` in a prompt, OpenCode reads the file with no tool hook. The model can use that too, in its
// prompt for a subagent. So each such read is put to the gates and filters before the prompt is stored.

import { isDeepStrictEqual } from "node:util";
import type { Fields } from "../types.ts";
import type { Part, TextPart } from "./api.ts";
import type { Calls } from "./calls.ts";
import { filesOf, imageOf, textOf, textPart } from "./content.ts";

const HEADING = "Called the Read tool with the following input: ";

export async function reviewMentions(parts: Part[], calls: Calls): Promise<void> {
  for (let index = 0; index < parts.length; index++) {
    const heading = parts[index];
    if (heading.type !== "text" || !heading.synthetic || !heading.text.startsWith(HEADING)) continue;
    // What was read is the next part, and the attachments that OpenCode has put after that.
    let end = index + 2;
    while (parts[end]?.type === "file" && parts[end].synthetic) end++;
    const read = parts.slice(index + 1, end);
    const content = read.flatMap(piPartsOf);
    const call = { toolCallId: heading.id, toolName: "read", input: inputOf(heading) };
    const result = await calls.review(call, content);
    if (isDeepStrictEqual(result.content, content)) {
      index += read.length;
      continue;
    }
    const text: TextPart = { ...heading, id: read[0]?.id ?? heading.id, text: textOf(result.content) };
    const files = filesOf(result.content, heading).map((file) => ({ ...file, synthetic: true }));
    parts.splice(index + 1, read.length, text, ...files);
    index += 1 + files.length;
  }
}

function piPartsOf(part: Part): Fields[] {
  if (part.type === "file") return [imageOf(part)];
  return part.type === "text" ? [textPart(part.text)] : [];
}

function inputOf({ text }: TextPart): Fields {
  const json = text.slice(HEADING.length);
  try {
    return JSON.parse(json);
  } catch {
    // For a file that is not text, OpenCode writes the path between quotes without escaping it.
    return { filePath: json.slice('{"filePath":"'.length, -'"}'.length) };
  }
}
