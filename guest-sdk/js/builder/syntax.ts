// For the two jobs that need a syntax tree, which esbuild does not give.

import { type Program, parse } from "acorn";

/** Text that takes the place of the code from `start` to `end`. */
export type Edit = [start: number, end: number, text: string];

/** Takes JavaScript as esbuild prints it, be it a module or a script. */
export function treeOf(code: string): Program {
  try {
    return parse(code, { ecmaVersion: "latest", sourceType: "module" });
  } catch {
    return parse(code, {
      ecmaVersion: "latest",
      allowReturnOutsideFunction: true,
      allowImportExportEverywhere: true,
    });
  }
}

/** The edits must not overlap. Those at one place are made in the order given. */
export function edited(code: string, edits: Edit[]): string {
  const parts = [];
  let done = 0;
  for (const [start, end, text] of edits.toSorted(([left], [right]) => left - right)) {
    parts.push(code.slice(done, start), text);
    done = end;
  }
  return parts.join("") + code.slice(done);
}
