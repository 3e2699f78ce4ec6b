import type { Message } from "esbuild";

/** Something that the author must put right. It is shown without a stack. */
export class BuildError extends Error {}

/** A minified file is one line, which is no help in a terminal. */
const LONGEST_QUOTED_LINE = 200;
const MOST_MESSAGES = 10;

function describe({ text, location }: Message): string {
  if (!location) return text;
  const { file, line, lineText } = location;
  // esbuild counts bytes from 0, and editors count characters from 1.
  const before = Buffer.from(lineText).subarray(0, location.column).toString();
  const heading = `${file}:${line}:${before.length + 1}: ${text}`;
  if (lineText.length > LONGEST_QUOTED_LINE) return heading;
  return `${heading}\n    ${lineText}\n    ${before.replace(/[^\t]/g, " ")}^`;
}

export function fromMessages(messages: Message[]): BuildError {
  const shown = messages.slice(0, MOST_MESSAGES).map(describe);
  if (messages.length > shown.length) shown.push(`and ${messages.length - shown.length} more errors`);
  return new BuildError(shown.join("\n"));
}
