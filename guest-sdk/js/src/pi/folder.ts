// The folder in which Pi works. For a subagent that may be one within the session's.

import { getInfo } from "carrel:extension/session@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import { changeFolder } from "../node/support/machine.ts";
import { callOn } from "../runtime/imports.ts";

let assigned: string | undefined;

export function assignFolder(folder: string): void {
  assigned = folder;
  changeFolder(folder);
}

export function workingFolder(handle: Context): string {
  const { cwd } = callOn(handle, getInfo);
  return assigned ?? cwd;
}

/** Where `pi.exec` starts a program, as the host must be given it. */
export function programFolder(given: string | undefined): string | null {
  if (assigned === undefined || given?.startsWith("/")) return given ?? null;
  return given ? `${assigned}/${given}` : assigned;
}
