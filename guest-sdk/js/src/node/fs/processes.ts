// `/proc/PID` for the made-up ids of instances and their children, of which the real `/proc` knows nothing.
// Code looks there to learn whether a process lives. No grant would help it, so the host is not asked.

import type { Status } from "carrel:extension/files@1.0.0";
import { reportIgnored } from "../../runtime/index.ts";
import { systemError } from "../support/errors.ts";
import { platform } from "../support/machine.ts";
import { isMadeUp, livingChildren, wasChild } from "../support/pids.ts";
import { NO_FILE } from "./devices.ts";

const OF_A_PROCESS = /^\/proc\/(\d+)(?:\/(.*))?$/;
const KNOWN_FILES = ["stat", "status", "cmdline"];
const NO_DETAILS = "/proc has no details of an extension or its children, whose ids are made up";

interface Entry {
  /** Another instance's id counts as living, which is the safe answer about the holder of a lock. */
  lives: boolean;
  name: string;
}

function entryOf(path: string): Entry | undefined {
  const [, digits, name = ""] = (path.startsWith("/proc/") && OF_A_PROCESS.exec(path)) || [];
  const pid = Number(digits);
  if (!isMadeUp(pid)) return undefined;
  return { lives: platform() === "linux" && (livingChildren.has(pid) || !wasChild(pid)), name };
}

/** Undefined unless `path` is the folder of one that lives, or one of the usual files in it. */
export function processStatus(path: string): Status | undefined {
  const { lives, name = "" } = entryOf(path) ?? {};
  if (!lives || (name && !KNOWN_FILES.includes(name))) return undefined;
  const kind = name ? "file" : "directory";
  return { ...NO_FILE, links: 1n, metadata: { ...NO_FILE.metadata, kind, mode: name ? 0o444 : 0o555 } };
}

/** The user is told in the same words for every id, and so only once. */
export function checkNotOwnProcess(syscall: string, path: string): void {
  const entry = entryOf(path);
  if (!entry) return;
  if (!entry.lives) throw systemError("ENOENT", syscall, path);
  reportIgnored(NO_DETAILS);
  const error = systemError("ENOTSUP", syscall, path);
  error.message += `: ${NO_DETAILS}`;
  throw error;
}
