// `/proc/PID`, where code looks to learn whether a process lives. No grant reaches it, so the host's files
// are not asked.

import type { Status } from "carrel:extension/files@1.0.0";
import { reportIgnored } from "../../runtime/index.ts";
import { systemError } from "../support/errors.ts";
import { platform } from "../support/machine.ts";
import { lives } from "../support/pids.ts";
import { NO_FILE } from "./devices.ts";

const OF_A_PROCESS = /^\/proc\/(\d+)(?:\/(.*))?$/;
const KNOWN_FILES = ["stat", "status", "cmdline"];
const NO_DETAILS = "/proc tells an extension only whether a process lives";

interface Entry {
  exists: boolean;
  name: string;
}

function entryOf(path: string): Entry | undefined {
  const [, digits, name = ""] = (path.startsWith("/proc/") && OF_A_PROCESS.exec(path)) || [];
  return digits ? { exists: platform() === "linux" && lives(Number(digits)), name } : undefined;
}

/** Undefined unless `path` is the folder of one that lives, or one of the usual files in it. */
export function processStatus(path: string): Status | undefined {
  const { exists, name = "" } = entryOf(path) ?? {};
  if (!exists || (name && !KNOWN_FILES.includes(name))) return undefined;
  const kind = name ? "file" : "directory";
  return { ...NO_FILE, links: 1n, metadata: { ...NO_FILE.metadata, kind, mode: name ? 0o444 : 0o555 } };
}

/** The user is told in the same words for every id, and so only once. */
export function checkNotOwnProcess(syscall: string, path: string): void {
  const entry = entryOf(path);
  if (!entry) return;
  if (!entry.exists) throw systemError("ENOENT", syscall, path);
  reportIgnored(NO_DETAILS);
  const error = systemError("ENOTSUP", syscall, path);
  error.message += `: ${NO_DETAILS}`;
  throw error;
}
