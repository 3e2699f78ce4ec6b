// Where the extension's own files are, as it runs.

import * as assets from "carrel:extension/assets@1.0.0";
import { isRefusal } from "../runtime/errors.ts";
import { call } from "../runtime/imports.ts";
import { toFailure } from "../runtime/report.ts";
import { reportIgnored } from "../runtime/unsupported.ts";

export interface Place {
  url: string;
  filename: string;
  dirname: string;
}

/** Where the extension itself can always read them. */
export const EMBEDDED = "/.carrel/embedded";

let folder: string | undefined;

/** The folder that holds the embedded files, where its programs and the agent see them too. */
export function embeddedFolder(): string {
  try {
    folder ??= call(assets.getFolder);
  } catch (error) {
    if (!isRefusal(error, "denied"))
      reportIgnored(`its programs and the agent cannot see its files: ${toFailure(error).message}`);
    folder = EMBEDDED;
  }
  return folder;
}

export function fileUrl(path: string): string {
  return `file://${encodeURI(path).replace(/[?#]/g, encodeURIComponent)}`;
}

/** `path` is absolute, or a file's path below the embedded folder. */
export function place(path: string): Place {
  const filename = path.startsWith("/") ? path : `${embeddedFolder()}/${path}`;
  return { url: fileUrl(filename), filename, dirname: filename.slice(0, filename.lastIndexOf("/")) || "/" };
}
