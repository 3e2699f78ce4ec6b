// Changing a file's mode, times and owner.

import * as files from "carrel:extension/files@1.0.0";
import { requireInteger } from "../support/errors.ts";
import { notAvailable } from "../support/missing.ts";
import { type Mode, modeOf, onPath, type Path, pathOf, timeOf } from "./arguments.ts";
import { fileOf, requireDescriptor } from "./descriptors.ts";
import { statusOf } from "./stats.ts";

export function chmod(path: Path, mode: Mode): void {
  onPath("chmod", files.setMode, pathOf(path), modeOf(mode));
}

export function fchmod(descriptor: number, mode: Mode): void {
  const bits = modeOf(mode);
  fileOf(descriptor, "fchmod").chmod(bits);
}

function timesOf(accessed: unknown, modified: unknown): files.Times {
  return { accessedMs: timeOf("atime", accessed), modifiedMs: timeOf("mtime", modified) };
}

export function utimes(path: Path, accessed: unknown, modified: unknown): void {
  onPath("utime", files.setTimes, pathOf(path), timesOf(accessed, modified), true);
}

export function lutimes(path: Path, accessed: unknown, modified: unknown): void {
  onPath("lutime", files.setTimes, pathOf(path), timesOf(accessed, modified), false);
}

export function futimes(descriptor: number, accessed: unknown, modified: unknown): void {
  const times = timesOf(accessed, modified);
  fileOf(descriptor, "futime").setTimes(times);
}

/** Code that replaces a file often gives the new one the owner that it has already. Only that is supported. */
function keepOwner(what: string, look: () => files.Status, user: number, group: number): void {
  requireInteger("uid", user, -1, 2 ** 32 - 1);
  requireInteger("gid", group, -1, 2 ** 32 - 1);
  const status = look();
  if (![-1, status.user].includes(user) || ![-1, status.group].includes(group))
    throw notAvailable(`fs.${what}`, "an extension cannot give a file to another user or group");
}

export function chown(given: Path, user: number, group: number): void {
  const path = pathOf(given);
  keepOwner("chown", () => statusOf("chown", path, true), user, group);
}

export function lchown(given: Path, user: number, group: number): void {
  const path = pathOf(given);
  keepOwner("lchown", () => statusOf("lchown", path, false), user, group);
}

export function fchown(descriptor: number, user: number, group: number): void {
  requireDescriptor(descriptor);
  keepOwner("fchown", () => fileOf(descriptor, "fchown").status(), user, group);
}
