import { inspect } from "node-inspect-extracted";
import { env } from "../support/environment.ts";
import { invalidType, invalidValue, requireBoolean, requireString } from "../support/errors.ts";
import { stdout } from "../support/standard-streams.ts";

interface Options {
  validateStream?: boolean;
  stream?: object;
}

const COLOURS: Record<string, [start: number, end: number] | undefined> = Object(inspect).colors;
/** It ends both bold and dim. */
const NORMAL_WEIGHT = 22;

function showsColour(stream: object): boolean {
  if (!["write", "pipe", "getReader", "getWriter"].some((method) => method in Object(stream)))
    throw invalidType("stream", "an instance of ReadableStream, WritableStream, or Stream", stream);
  if (env.FORCE_COLOR !== undefined) return ["", "1", "2", "3", "true"].includes(env.FORCE_COLOR);
  return Boolean(Reflect.get(stream, "isTTY")) && !env.NO_COLOR && env.TERM !== "dumb";
}

/** As in Node, text stays plain when the output is not a terminal, unless the caller says not to look. */
export function styleText(styles: string | string[], text: string, options: Options = {}): string {
  const { validateStream = true, stream = stdout } = options;
  requireString("text", text);
  requireBoolean("options.validateStream", validateStream);
  const codes = [styles]
    .flat()
    .filter((style) => style !== "none")
    .map((style) => {
      const pair = typeof style === "string" && COLOURS[style];
      if (!pair) throw invalidValue("format", style, "must be a style in util.inspect.colors");
      return pair;
    });
  if (validateStream && !showsColour(stream)) return text;
  let inner = text;
  for (const [start, end] of codes) {
    // Where styled text inside ends its own style, this one must begin again.
    const again = `${end === NORMAL_WEIGHT ? `\x1b[${end}m` : ""}\x1b[${start}m`;
    inner = inner.replace(new RegExp(`\\x1b\\[${end}m(?!$)`, "g"), again);
  }
  const starts = codes.map(([start]) => `\x1b[${start}m`);
  const ends = codes.map(([, end]) => `\x1b[${end}m`).reverse();
  return starts.join("") + inner + ends.join("");
}
