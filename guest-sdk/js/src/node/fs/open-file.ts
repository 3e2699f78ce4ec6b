// The host has no descriptors, so that it can check the path on every call. An open file here is a
// path and a position.

import * as files from "carrel:extension/files@1.0.0";
import { call } from "../../runtime/index.ts";
import { asSyscall, codeOf, systemError } from "../support/errors.ts";
import { locate, UMASK } from "../support/machine.ts";
import { flagsOf, type Mode, modeOf } from "./arguments.ts";
import { constants } from "./constants.ts";

const { O_APPEND, O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY, S_IWUSR } =
  constants;

/** Well under the host's limit on one value. */
export const PIECE_BYTES: number = 4 * 1024 * 1024;
const NOTHING = new Uint8Array();

/** Writes any amount, and gives the host only so much at a time. `path` has been located. */
export function writeAll(path: string, bytes: Uint8Array, mode: files.WriteMode): void {
  call(files.write, path, bytes.subarray(0, PIECE_BYTES), mode);
  for (let done = PIECE_BYTES; done < bytes.length; done += PIECE_BYTES) {
    const next: files.WriteMode =
      mode.tag === "at" ? { tag: "at", val: mode.val + BigInt(done) } : { tag: "append" };
    call(files.write, path, bytes.subarray(done, done + PIECE_BYTES), next);
  }
}

export class OpenFile {
  path: string;
  readonly #flags: number;
  #position = 0;
  /** A mode that forbids writing waits for the close, since each write opens the file anew. */
  #finalMode: number | undefined;

  constructor(path: string, flags: string | number, mode?: Mode | null) {
    this.path = locate(path);
    this.#flags = flagsOf(flags);
    const permissions = mode === undefined || mode === null ? undefined : modeOf(mode) & ~UMASK;
    asSyscall(() => this.#open(path, permissions), "open", path);
  }

  #has(flag: number): boolean {
    return (this.#flags & flag) !== 0;
  }

  get #writable(): boolean {
    return this.#has(O_WRONLY | O_RDWR);
  }

  #open(shown: string, permissions: number | undefined): void {
    if (this.#has(O_CREAT) && this.#create()) {
      // Before there is any content, which may be a secret.
      if (permissions !== undefined) this.chmod(permissions);
      return;
    }
    if (this.#has(O_NOFOLLOW) && call(files.stat, this.path, false).kind === "symlink") {
      throw systemError("ELOOP", "open", shown);
    }
    if (this.#writable) {
      writeAll(this.path, NOTHING, this.#has(O_CREAT) ? { tag: "append" } : { tag: "at", val: 0n });
      if (this.#has(O_TRUNC)) call(files.truncate, this.path, 0n);
    } else if (call(files.stat, this.path, true).kind !== "directory") {
      if (this.#has(O_DIRECTORY)) throw systemError("ENOTDIR", "open", shown);
      call(files.read, this.path, 0n, 0n);
    }
  }

  /** Says whether the file is new. */
  #create(): boolean {
    try {
      writeAll(this.path, NOTHING, { tag: "create-new" });
      return true;
    } catch (error) {
      if (codeOf(error) === "EEXIST" && !this.#has(O_EXCL)) return false;
      throw error;
    }
  }

  /** With no `length`, reads to the end. With no `position`, reads on from the last time. */
  read(length: number | null, position: number | null): Uint8Array {
    if ((this.#flags & 3) !== O_RDONLY && !this.#has(O_RDWR)) throw systemError("EBADF", "read");
    const most = length === null ? null : BigInt(length);
    const bytes = asSyscall(
      () => call(files.read, this.path, BigInt(position ?? this.#position), most),
      "read",
    );
    if (position === null) this.#position += bytes.length;
    return bytes;
  }

  write(bytes: Uint8Array, position: number | null): void {
    if (!this.#writable) throw systemError("EBADF", "write");
    const appends = this.#has(O_APPEND);
    const mode: files.WriteMode = appends
      ? { tag: "append" }
      : { tag: "at", val: BigInt(position ?? this.#position) };
    asSyscall(() => writeAll(this.path, bytes, mode), "write");
    if (position !== null) return;
    this.#position =
      appends && this.#has(O_RDWR) ? Number(this.metadata().size) : this.#position + bytes.length;
  }

  metadata(): files.Metadata {
    const metadata = asSyscall(() => call(files.stat, this.path, true), "fstat");
    return { ...metadata, mode: this.#finalMode ?? metadata.mode };
  }

  truncate(length: number): void {
    if (!this.#writable) throw systemError("EINVAL", "ftruncate");
    asSyscall(() => call(files.truncate, this.path, BigInt(length)), "ftruncate");
  }

  chmod(mode: number): void {
    const meanwhile = this.#writable ? mode | S_IWUSR : mode;
    asSyscall(() => call(files.setMode, this.path, meanwhile), "fchmod");
    this.#finalMode = meanwhile === mode ? undefined : mode;
  }

  close(): void {
    const mode = this.#finalMode;
    if (mode !== undefined) asSyscall(() => call(files.setMode, this.path, mode), "close");
  }
}
