// Glob patterns, with the library and the settings that Node uses.

import type { Minimatch } from "minimatch";
import path, { win32 } from "../modules/path.ts";
import { requireString } from "../support/errors.ts";
import { platform } from "../support/machine.ts";

/** As it loads, the library asks which system this is, and the host cannot be asked while the snapshot is made. */
const library = (): typeof import("minimatch") => require("minimatch");

export function compile(pattern: string, isWindows = false): Minimatch {
  return new (library().Minimatch)(pattern, {
    nocase: platform() === "darwin",
    nocaseMagicOnly: true,
    windowsPathsNoEscape: true,
    nonegate: true,
    nocomment: true,
    optimizationLevel: 2,
    platform: isWindows ? "win32" : "linux",
  });
}

function matcher(isWindows: boolean): (path: string, pattern: string) => boolean {
  return function matchesGlob(path, pattern) {
    requireString("path", path);
    return compile(requireString("pattern", pattern), isWindows).match(path);
  };
}

Object.assign(path, { matchesGlob: matcher(false) });
Object.assign(win32, { matchesGlob: matcher(true) });
