import { encode, type SourceMapSegment } from "@jridgewell/sourcemap-codec";
import { isDependency, LINES_IN_A_PART, OFFSET_DIGITS } from "../src/modules/layout.ts";

/**
 * In the author's files a trace is exact, so a segment is kept wherever the two columns stop running in step. In a
 * dependency, it has the column at which the line's code begins.
 */
function keptSegments(segments: SourceMapSegment[], files: string[]): SourceMapSegment[] {
  const kept: [number, number, number, number][] = [];
  for (const segment of segments) {
    if (segment.length === 1 || !files[segment[1]]) continue;
    const [column, file, line, sourceColumn] = segment;
    const [lastColumn = 0, lastFile, lastLine, lastSourceColumn = 0] = kept.at(-1) ?? [];
    const isInStep = column - lastColumn === sourceColumn - lastSourceColumn;
    const follows = lastFile === file && lastLine === line && (isInStep || isDependency(files[file]));
    if (!follows) kept.push([column, file, line, sourceColumn]);
  }
  return kept;
}

/** See src/modules/source-table.ts. `files` has an empty name for each that is not the author's. */
export function sourceTable(files: string[], mappings: SourceMapSegment[][], lineCount: number): string {
  // In ASCII, an offset is the same in a string and in a file.
  const escaped = (character: string): string =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const parts = [JSON.stringify(files).replace(/[^ -~]/g, escaped)];
  for (let line = 0; line < lineCount; line += LINES_IN_A_PART) {
    const rows = mappings.slice(line, line + LINES_IN_A_PART);
    parts.push(rows.map((segments) => encode([keptSegments(segments, files)])).join(";"));
  }
  const offsets = [(parts.length + 1) * OFFSET_DIGITS];
  for (const [index, { length }] of parts.entries()) offsets.push(offsets[index] + length);
  return offsets.map((offset) => String(offset).padStart(OFFSET_DIGITS, "0")).join("") + parts.join("");
}
