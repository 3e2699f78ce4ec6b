import { resolve } from "node:path";
import { decode } from "@jridgewell/sourcemap-codec";
import type { SourceTable } from "../src/runtime/trace.ts";
import type { Bundle } from "./bundle.ts";
import type { Inputs } from "./inputs.ts";
import { portablePath } from "./loader.ts";

/** The part of the bundle's source map that is about the author's files, ready for look-ups. */
export function sourceTable({ sourceMap, texts }: Bundle, inputs: Inputs): SourceTable {
  const paths = sourceMap.sources.map((source) => resolve(inputs.root, decodeURIComponent(source)));
  const files = paths.map((path) => (texts.has(path) ? portablePath(inputs, path) : ""));
  const lines = decode(sourceMap.mappings).map((segments) =>
    segments
      .flatMap((segment) => {
        if (segment.length === 1 || !files[segment[1]]) return [];
        const [column, file, sourceLine, sourceColumn] = segment;
        return [`${column + 1},${file},${sourceLine + 1},${sourceColumn + 1}`];
      })
      .join(";"),
  );
  return { files, lines };
}
