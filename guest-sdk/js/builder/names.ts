// Gives back their names to the classes that esbuild renames when it puts many files in one scope.
//
// Its own `keepNames` puts a call to a helper into every function that has an inner one. That slows
// each call, and breaks a function whose text is sent elsewhere to run, as Puppeteer's are.

import type { SourceMapSegment } from "@jridgewell/sourcemap-codec";

/** `var Name2 = class _Name extends Base {`, with or without the assignment and the inner name. */
const CLASS =
  /^(\s*(?:(?:var|let|const) )?)(?:([\w$]+) = )?class(?: (?!extends )([\w$]+))?(?: extends [\w$.]+)? \{$/;
/** A constructor of the older kind. */
const FUNCTION = /^(\s*function )([A-Z][\w$]*\d)\(/;

function naming(target: string, name: string): string {
  return `Object.defineProperty(${target}, "name", { value: ${JSON.stringify(name)} });`;
}

/** Adds no line, so the source map stays right. `names` is the map's list. */
export function withOriginalNames(code: string, mappings: SourceMapSegment[][], names: string[]): string {
  const lines = code.split("\n").map((line, index) => {
    const [, before, variable, inner] = CLASS.exec(line) ?? FUNCTION.exec(line) ?? [];
    if (before === undefined) return line;
    const given = inner ?? variable;
    // esbuild's inner name is the variable's after an underscore. Any other is the author's.
    const isOuter =
      variable !== undefined &&
      (inner === undefined || inner.replace(/^_|\d+$/g, "") === variable.replace(/\d+$/, ""));
    const column = isOuter ? before.length : line.indexOf(`class ${inner}`) + "class ".length;
    // A line of a template string has no segment.
    const segment = mappings[index]?.find(([start]) => start === column);
    if (!segment || given === undefined) return line;
    const original = segment.length === 5 ? names[segment[4]] : isOuter ? variable : inner;
    if (original === given) return line;
    if (before.endsWith("function ")) return `${naming(given, original)} ${line}`;
    return `${line} static { if (this.name === ${JSON.stringify(given)}) ${naming("this", original)} }`;
  });
  return lines.join("\n");
}
