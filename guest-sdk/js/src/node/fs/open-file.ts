// A file that the host holds open.

import * as files from "carrel:extension/files@1.0.0";
import * as constants from "unenv/node/internal/fs/constants";
import { call } from "../../runtime/index.ts";
import { concatenate } from "../support/bytes.ts";
import { asSyscall, systemError } from "../support/errors.ts";
import { locate } from "../support/machine.ts";
import { flagsOf, type Mode, permissionsOf } from "./arguments.ts";
import { largestPiece, piecesOf, usualPiece } from "./pieces.ts";
import { checkNotOwnProcess } from "./processes.ts";

export { PIECE_BYTES } from "./pieces.ts";

const { O_APPEND, O_CREAT, O_DIRECTORY, O_DSYNC, O_EXCL, O_NOFOLLOW, O_RDWR, O_TRUNC, O_WRONLY } = constants;

function offsetOf(position: number | null, done: number): bigint | null {
  return position === null ? null : BigInt(position + done);
}

export class OpenFile {
  readonly #id: files.Descriptor;
  readonly #flags: number;
  /** How many descriptors stand for it. */
  #users = 1;

  constructor(path: string, flags: string | number, mode?: Mode | null) {
    this.#flags = flagsOf(flags);
    const options: files.OpenOptions = {
      read: !this.#has(O_WRONLY),
      write: this.#has(O_WRONLY | O_RDWR),
      append: this.#has(O_APPEND),
      create: this.#has(O_CREAT),
      exclusive: this.#has(O_EXCL),
      truncate: this.#has(O_TRUNC),
      followLinks: !this.#has(O_NOFOLLOW),
      permissions: permissionsOf(mode),
    };
    const open = (): files.Descriptor => {
      if (this.#has(O_DIRECTORY) && call(files.stat, locate(path), true).kind !== "directory") {
        throw systemError("ENOTDIR", "open", path);
      }
      return call(files.open, locate(path), options);
    };
    checkNotOwnProcess("open", path);
    this.#id = asSyscall(open, "open", path);
  }

  #has(flag: number): boolean {
    return (this.#flags & flag) !== 0;
  }

  /** Fills `target` unless the file ends first. With no `position`, reads on from the last time. */
  readInto(target: Uint8Array, position: number | null): number {
    let done = 0;
    while (done < target.length) {
      const wanted = Math.min(target.length - done, usualPiece());
      const piece = this.read(wanted, position === null ? null : position + done);
      target.set(piece, done);
      done += piece.length;
      if (piece.length < wanted) break;
    }
    return done;
  }

  /** At most `length` bytes, or with none, all to the end. */
  read(length: number | null, position: number | null): Uint8Array {
    if (length !== null && length <= usualPiece()) {
      return asSyscall(() => call(files.readOpen, this.#id, offsetOf(position, 0), BigInt(length)), "read");
    }
    // One byte more than the file has shows whether it ends there.
    const first = new Uint8Array(length ?? Number(this.status().metadata.size) + 1);
    let done = this.readInto(first, position);
    if (length !== null || done < first.length) return first.subarray(0, done);
    // The file is growing, or is one that reports no size.
    const pieces: Uint8Array[] = [first];
    for (;;) {
      const piece = this.read(usualPiece(), position === null ? null : position + done);
      if (piece.length === 0) return concatenate(pieces);
      pieces.push(piece);
      done += piece.length;
    }
  }

  write(bytes: Uint8Array, position: number | null): void {
    let done = 0;
    // An append that is split could be mixed with another writer's.
    for (const piece of piecesOf(bytes, this.#has(O_APPEND) ? largestPiece() : usualPiece())) {
      asSyscall(() => call(files.writeOpen, this.#id, offsetOf(position, done), piece), "write");
      done += piece.length;
    }
    // `O_SYNC` has this bit too.
    if (this.#has(O_DSYNC)) this.sync("fsync");
  }

  status(): files.Status {
    return asSyscall(() => call(files.statOpen, this.#id), "fstat");
  }

  truncate(length: number): void {
    asSyscall(() => call(files.truncateOpen, this.#id, BigInt(length)), "ftruncate");
  }

  chmod(mode: number): void {
    asSyscall(() => call(files.setModeOpen, this.#id, mode), "fchmod");
  }

  setTimes(times: files.Times): void {
    asSyscall(() => call(files.setTimesOpen, this.#id, times), "futime");
  }

  sync(syscall: "fsync" | "fdatasync"): void {
    asSyscall(() => call(files.sync, this.#id, syscall === "fdatasync"), syscall);
  }

  /** It then takes one more `close`. */
  share(): this {
    this.#users++;
    return this;
  }

  close(): void {
    if (--this.#users === 0) asSyscall(() => call(files.close, this.#id), "close");
  }
}
