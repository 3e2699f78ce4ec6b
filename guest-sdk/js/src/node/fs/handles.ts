// The objects that `fs.promises.open` and `opendir` give.

import { Buffer } from "../support/buffer.ts";
import { defer, eitherForm } from "../support/defer.ts";
import { coded, systemError } from "../support/errors.ts";
import { missingMembers, NOT_NAMED } from "../support/missing.ts";
import { type Mode, type Path, pathOf } from "./arguments.ts";
import { appendFile, type FileOptions, readFile, writeFile } from "./content.ts";
import * as descriptors from "./descriptors.ts";
import { entriesOf, type ListOptions } from "./folders.ts";
import type { Dirent, StatOptions, Stats } from "./stats.ts";

/** `read` takes a buffer and a range, an object that may hold the buffer, or nothing. */
export function readInto(
  descriptor: number,
  ...args: unknown[]
): { bytesRead: number; buffer: ArrayBufferView } {
  const [first] = args as [{ buffer?: ArrayBufferView }?];
  const [buffer, ...range] = ArrayBuffer.isView(first) ? args : [first?.buffer ?? Buffer.alloc(16384), first];
  const bytesRead = descriptors.read(descriptor, buffer as ArrayBufferView, ...(range as descriptors.Range));
  return { bytesRead, buffer: buffer as ArrayBufferView };
}

export class FileHandle {
  fd: number;

  constructor(descriptor: number) {
    this.fd = descriptor;
  }

  #use<Result>(syscall: string, work: (descriptor: number) => Result): Promise<Result> {
    return defer(() => {
      if (this.fd < 0) throw systemError("EBADF", syscall);
      return work(this.fd);
    });
  }

  read(...args: unknown[]): Promise<ReturnType<typeof readInto>> {
    return this.#use("read", (fd) => readInto(fd, ...args));
  }

  write(
    buffer: string | ArrayBufferView,
    ...rest: unknown[]
  ): Promise<{ bytesWritten: number; buffer: unknown }> {
    return this.#use("write", (fd) => ({ bytesWritten: descriptors.write(fd, buffer, ...rest), buffer }));
  }

  writev(buffers: ArrayBufferView[], position?: number): Promise<{ bytesWritten: number; buffers: unknown }> {
    return this.#use("write", (fd) => ({ bytesWritten: descriptors.writev(fd, buffers, position), buffers }));
  }

  readFile(options?: FileOptions): Promise<Buffer | string> {
    return this.#use("read", (fd) => readFile(fd, options));
  }

  writeFile(data: unknown, options?: FileOptions): Promise<void> {
    return this.#use("write", (fd) => writeFile(fd, data, options));
  }

  appendFile(data: unknown, options?: FileOptions): Promise<void> {
    return this.#use("write", (fd) => appendFile(fd, data, options));
  }

  stat(options?: StatOptions): Promise<Stats> {
    return this.#use("fstat", (fd) => descriptors.fstat(fd, options));
  }

  truncate(length?: number): Promise<void> {
    return this.#use("ftruncate", (fd) => descriptors.ftruncate(fd, length));
  }

  chmod(mode: Mode): Promise<void> {
    return this.#use("fchmod", (fd) => descriptors.fchmod(fd, mode));
  }

  sync(): Promise<void> {
    return this.#use("fsync", descriptors.fsync);
  }

  datasync(): Promise<void> {
    return this.#use("fdatasync", descriptors.fdatasync);
  }

  close(): Promise<void> {
    const { fd } = this;
    this.fd = -1;
    return defer(() => (fd < 0 ? undefined : descriptors.close(fd)));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

Object.assign(
  FileHandle.prototype,
  missingMembers("FileHandle", "chown utimes readv readableWebStream"),
  missingMembers("FileHandle", "createReadStream createWriteStream readLines", NOT_NAMED),
);

export class Dir {
  readonly path: string;
  /** Last first, and undefined once closed. */
  #entries: Dirent[] | undefined;

  constructor(folder: Path, options?: ListOptions) {
    this.path = pathOf(folder);
    this.#entries = entriesOf(this.path, options?.recursive, "opendir").reverse();
  }

  #remaining(): Dirent[] {
    if (!this.#entries) throw coded(Error, "ERR_DIR_CLOSED", "Directory handle was closed");
    return this.#entries;
  }

  readSync(): Dirent | null {
    return this.#remaining().pop() ?? null;
  }

  closeSync(): void {
    this.#remaining();
    this.#entries = undefined;
  }

  read(callback?: unknown): Promise<Dirent | null> | undefined {
    return eitherForm(() => this.readSync(), callback);
  }

  close(callback?: unknown): Promise<void> | undefined {
    return eitherForm(() => this.closeSync(), callback);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.#entries = undefined;
    }
  }
}
