// Where a chunk's lines came from. builder/source-table.ts makes the table, which is text that can be
// read a part at a time, so that a trace through a large chunk costs little memory.
//
// It begins with the offset of each part and of the end. The first part is the list of files, as JSON.
// Each other has the mappings of some lines, as in a source map, but with each line starting afresh.

import { decode } from "@jridgewell/sourcemap-codec";
import { readEmbedded } from "./files.ts";
import { CODE, isDependency, LINES_IN_A_PART, OFFSET_DIGITS, SDK_MODULE, tableFile } from "./layout.ts";

type Segment = [column: number, file: number, line: number, column: number];

/** `small` has the tables that are in the snapshot. The rest are embedded files. */
export function locator(
  small: Record<string, string>,
): (file: string, line: number, column: number) => string | undefined {
  // A read counts as a wait, so an endless loop whose position was read each time would never be stopped.
  const parts = new Map<string, string>();
  const fileLists = new Map<string, string[]>();
  const slice = (chunk: string, start: number, end: number): string =>
    small[chunk]?.slice(start, end) ??
    new TextDecoder().decode(readEmbedded(tableFile(chunk), start, end - start));
  const readPart = (chunk: string, index: number): string => {
    const offsets = slice(chunk, index * OFFSET_DIGITS, (index + 2) * OFFSET_DIGITS);
    return slice(chunk, Number(offsets.slice(0, OFFSET_DIGITS)), Number(offsets.slice(OFFSET_DIGITS)));
  };
  const part = (chunk: string, index: number): string => {
    const key = `${index} ${chunk}`;
    if (!parts.has(key)) parts.set(key, readPart(chunk, index));
    return parts.get(key) as string;
  };
  const inChunk = (chunk: string, line: number, column: number): string | undefined => {
    const row = part(chunk, 1 + Math.floor(line / LINES_IN_A_PART)).split(";")[line % LINES_IN_A_PART];
    if (!row) return undefined;
    const [segments] = decode(row) as Segment[][];
    const [start, file, sourceLine, sourceColumn] =
      segments.findLast(([from]) => from <= column) ?? segments[0];
    if (!fileLists.has(chunk)) fileLists.set(chunk, JSON.parse(readPart(chunk, 0)));
    const name = fileLists.get(chunk)?.[file] ?? "";
    const further = isDependency(name) ? 0 : Math.max(0, column - start);
    return `${name}:${sourceLine + 1}:${sourceColumn + further + 1}`;
  };
  return (file, line, column) => {
    // A file that was loaded at run time is its own source.
    if (!file.startsWith(CODE)) return `${file}:${line}:${column}`;
    try {
      return file === SDK_MODULE ? undefined : inChunk(file.slice(CODE.length), line - 1, column - 1);
    } catch {
      // The epoch has ended. The trace is then shorter, and the error is still told.
      return undefined;
    }
  };
}
