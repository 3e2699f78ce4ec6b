// Facts about the session and its machine, asked for on first use.

import { getPlatform, type Platform } from "carrel:extension/environment@1.0.0";
import { getIdentity, type Identity } from "carrel:extension/machine@1.0.0";
import { getInfo } from "carrel:extension/session@1.0.0";
import { call } from "../../runtime/index.ts";

/** What `process.umask` gives: the usual one, since the host does not reveal its own. */
export const UMASK = 0o022;

let known: Platform | undefined;
let chosenFolder: string | undefined;

export function machine(): Platform {
  known ??= call(getPlatform);
  return known;
}

export function identity(): Identity {
  return call(getIdentity);
}

export function platform(): string {
  return machine().os === "macos" ? "darwin" : machine().os;
}

export function arch(): string {
  return { x86_64: "x64", aarch64: "arm64" }[machine().arch] ?? machine().arch;
}

/** The folder given to `process.chdir`, if it was called. It changes for this instance alone. */
export function changedFolder(): string | undefined {
  return chosenFolder;
}

export function changeFolder(folder: string): void {
  chosenFolder = folder;
}

export function cwd(): string {
  return chosenFolder ?? call(getInfo).cwd;
}

/** A path as the host must be given it: the host starts relative ones at the session's folder. */
export function locate(path: string): string {
  return chosenFolder === undefined || path === "" || path.startsWith("/") ? path : `${chosenFolder}/${path}`;
}
