// The objects that `fs.promises.open` and `opendir` give.

import { Buffer, toBytes } from "../support/buffer.ts";
import { concatenate } from "../support/bytes.ts";
import { defer, eitherForm } from "../support/defer.ts";
import EventEmitter from "../support/emitter.ts";
import { coded, invalidType, requireInteger } from "../support/errors.ts";
import { missingMembers, NOT_NAMED } from "../support/missing.ts";
import { type Encoded, type Mode, optionsOf, type Path, pathOf } from "./arguments.ts";
import { fchmod, fchown, futimes } from "./attributes.ts";
import { appendFile, type FileOptions, readFile, writeFile } from "./content.ts";
import * as descriptors from "./descriptors.ts";
import { encoded, entriesOf, type ListOptions } from "./folders.ts";
import type { Dirent, StatOptions, Stats } from "./stats.ts";

/** The promise forms of `writeFile` and `appendFile` also take their data in pieces. */
async function gathered(data: unknown, options?: FileOptions): Promise<unknown> {
  const inPieces =
    typeof data === "object" && data && (Symbol.asyncIterator in data || Symbol.iterator in data);
  if (!inPieces || ArrayBuffer.isView(data)) return data;
  const { encoding } = optionsOf(options);
  return concatenate(await Array.fromAsync(data as Iterable<unknown>, (piece) => toBytes(piece, encoding)));
}

/** Text and bytes are written at once, so that calls take effect in the order made. */
export function withData(
  data: unknown,
  options: FileOptions | undefined,
  put: (whole: unknown) => Promise<void>,
): Promise<void> {
  return typeof data === "string" || ArrayBuffer.isView(data) ? put(data) : gathered(data, options).then(put);
}

/** `read` takes a buffer and a range, an object that may hold the buffer, or nothing. */
export function readInto(
  descriptor: number,
  ...args: unknown[]
): { bytesRead: number; buffer: ArrayBufferView } {
  const [first] = args as [{ buffer?: ArrayBufferView }?];
  if (first !== undefined && typeof first !== "object")
    throw invalidType("buffer", "an instance of Buffer, TypedArray, or DataView", first);
  const [buffer, ...range] =
    ArrayBuffer.isView(first) || args.length > 1
      ? args
      : [first?.buffer === undefined ? Buffer.alloc(16384) : first.buffer, first];
  const bytesRead = descriptors.read(descriptor, buffer as ArrayBufferView, ...(range as descriptors.Range));
  return { bytesRead, buffer: buffer as ArrayBufferView };
}

export class FileHandle extends EventEmitter {
  #descriptor: number;

  constructor(descriptor: number) {
    super();
    this.#descriptor = descriptor;
  }

  get fd(): number {
    return this.#descriptor;
  }

  #use<Result>(syscall: string, work: (descriptor: number) => Result, options?: unknown): Promise<Result> {
    return defer(() => {
      if (this.fd < 0) throw Object.assign(new Error("file closed"), { code: "EBADF", syscall });
      return work(this.fd);
    }, [options]);
  }

  readv(buffers: ArrayBufferView[], position?: number): Promise<{ bytesRead: number; buffers: unknown }> {
    return this.#use("readv", (fd) => ({ bytesRead: descriptors.readv(fd, buffers, position), buffers }));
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
    return this.#use("read", (fd) => readFile(fd, options), options);
  }

  writeFile(data: unknown, options?: FileOptions): Promise<void> {
    return withData(data, options, (whole) =>
      this.#use("write", (fd) => writeFile(fd, whole, options), options),
    );
  }

  appendFile(data: unknown, options?: FileOptions): Promise<void> {
    return withData(data, options, (whole) =>
      this.#use("write", (fd) => appendFile(fd, whole, options), options),
    );
  }

  stat(options?: StatOptions): Promise<Stats> {
    return this.#use("fstat", (fd) => descriptors.fstat(fd, options));
  }

  truncate(length?: number): Promise<void> {
    return this.#use("ftruncate", (fd) => descriptors.ftruncate(fd, length));
  }

  chmod(mode: Mode): Promise<void> {
    return this.#use("fchmod", (fd) => fchmod(fd, mode));
  }

  chown(user: number, group: number): Promise<void> {
    return this.#use("fchown", (fd) => fchown(fd, user, group));
  }

  utimes(accessed: unknown, modified: unknown): Promise<void> {
    return this.#use("futimes", (fd) => futimes(fd, accessed, modified));
  }

  sync(): Promise<void> {
    return this.#use("fsync", descriptors.fsync);
  }

  datasync(): Promise<void> {
    return this.#use("fdatasync", descriptors.fdatasync);
  }

  close(): Promise<void> {
    const { fd } = this;
    this.#descriptor = -1;
    if (fd >= 0) this.emit("close");
    return defer(() => (fd < 0 ? undefined : descriptors.close(fd)));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

Object.assign(
  FileHandle.prototype,
  missingMembers("FileHandle", "readableWebStream", "use Readable.toWeb(handle.createReadStream())"),
  missingMembers("FileHandle", "createReadStream createWriteStream readLines", NOT_NAMED),
);

export class Dir {
  readonly path: string;
  /** Last first, and undefined once closed. */
  #entries: Dirent[] | undefined;

  constructor(folder: Path, options?: Encoded<ListOptions & { bufferSize?: number }>) {
    const { recursive, bufferSize = 1 } = optionsOf(options);
    requireInteger("options.bufferSize", bufferSize, 1, 2 ** 32 - 1);
    this.path = pathOf(folder);
    this.#entries = encoded(entriesOf(this.path, recursive, "opendir"), options).reverse();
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

  [Symbol.dispose](): void {
    this.#entries = undefined;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#entries = undefined;
  }

  [Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    return this.entries();
  }

  async *entries(): AsyncGenerator<Dirent> {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.#entries = undefined;
    }
  }
}
