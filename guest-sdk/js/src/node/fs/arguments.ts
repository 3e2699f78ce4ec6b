// Paths, flags and modes, in each of the forms that Node takes.

import type { Context } from "carrel:extension/types@1.0.0";
import * as constants from "unenv/node/internal/fs/constants";
import { call } from "../../runtime/index.ts";
import { Buffer } from "../support/buffer.ts";
import { decodeUtf8 } from "../support/bytes.ts";
import { asSyscall, invalidType, invalidValue, optionalSignal, requireInteger } from "../support/errors.ts";
import { isUrl, pathOfUrl } from "../support/file-url.ts";
import { locate } from "../support/machine.ts";
import { checkNotOwnProcess } from "./processes.ts";

export type Path = string | Uint8Array | URL;
export type Mode = number | string;
export type Encoded<Options = object> = (Options & { encoding?: string | null }) | string | null;

export const USUAL_MODE = 0o666;

export function pathOf(value: unknown, name = "path"): string {
  const path = value instanceof Uint8Array ? decodeUtf8(value) : isUrl(value) ? pathOfUrl(value) : value;
  if (typeof path !== "string")
    throw invalidType(name, "of type string or an instance of Buffer or URL", value);
  if (path.includes("\0"))
    throw invalidValue(name, path, "must be a string, Uint8Array, or URL without null bytes");
  return path;
}

/** A string stands for the encoding. */
export function optionsOf<Options>(
  options?: Encoded<Options>,
): Partial<Options> & { encoding?: string | null } {
  if (options === undefined || options === null || typeof options === "function") return {};
  if (typeof options !== "string" && typeof options !== "object")
    throw invalidType("options", "one of type string or object", options);
  const given: { encoding?: string | null; signal?: unknown } =
    typeof options === "string" ? { encoding: options } : options;
  const { encoding, signal } = given;
  if (encoding && encoding !== "buffer" && !Buffer.isEncoding(encoding))
    throw invalidValue("encoding", encoding, "is invalid encoding");
  optionalSignal("options.signal", signal);
  return given as Partial<Options>;
}

export function modeOf(mode: Mode): number {
  if (typeof mode !== "string") return requireInteger("mode", mode, 0, 2 ** 32 - 1);
  if (/^[0-7]{1,10}$/.test(mode)) return Number.parseInt(mode, 8);
  throw invalidValue("mode", mode, "must be a 32-bit unsigned integer or an octal string");
}

/** The mode of a new file, which the host narrows by its umask. */
export function permissionsOf(mode: Mode | null | undefined): number {
  return modeOf(mode ?? USUAL_MODE);
}

export function flagsOf(flags: string | number): number {
  if (typeof flags === "number") return requireInteger("flags", flags, -(2 ** 31), 2 ** 31 - 1);
  if (typeof flags !== "string" || !/^(rs?|sr|wx?|xw|a[xs]?|[xs]a)\+?$/.test(flags))
    throw invalidValue("flags", flags);
  const { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_SYNC, O_TRUNC, O_WRONLY } = constants;
  const access = flags.includes("+") ? O_RDWR : flags.includes("r") ? O_RDONLY : O_WRONLY;
  const creation = flags.includes("w") ? O_CREAT | O_TRUNC : flags.includes("a") ? O_CREAT | O_APPEND : 0;
  return access | creation | (flags.includes("x") ? O_EXCL : 0) | (flags.includes("s") ? O_SYNC : 0);
}

/** The bits of `access` or `copyFile`, of which there are three. */
export function bitsOf(mode: unknown): number {
  return requireInteger("mode", typeof mode === "number" ? Math.trunc(mode) : (mode ?? 0), 0, 7);
}

/** A time as `utimes` takes it, in milliseconds. A number is in seconds, and a negative one means now. */
export function timeOf(name: string, time: unknown): number {
  if (time instanceof Date) return time.getTime();
  if (typeof time === "string" && !Number.isNaN(Number(time))) return Number(time) * 1000;
  if (typeof time === "number" && Number.isFinite(time)) return time < 0 ? Date.now() : time * 1000;
  throw invalidType(name, "an instance of Date or an Time in seconds", time);
}

export function lengthOf(length: unknown = 0): number {
  return Math.max(requireInteger("len", length, Number.MIN_SAFE_INTEGER), 0);
}

/** Calls one of the host's file functions on `path`, and words a refusal as a failure of `syscall`. */
export function onPath<Args extends unknown[], Result>(
  syscall: string,
  hostFunction: (context: Context, path: string, ...args: Args) => Result,
  path: string,
  ...args: Args
): Result {
  checkNotOwnProcess(syscall, path);
  return asSyscall(() => call(hostFunction, locate(path), ...args), syscall, path);
}
