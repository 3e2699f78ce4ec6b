// `createReadStream` and `createWriteStream`, which bring the whole of `stream` with them.

import fs from "../modules/fs.ts";
import stream from "../modules/stream.ts";
import { adopt } from "../support/buffer.ts";
import { defer, withCallback } from "../support/defer.ts";
import { type Encoded, type Mode, optionsOf, type Path } from "./arguments.ts";
import { close, open, readBytes, write } from "./descriptors.ts";
import { FileHandle } from "./handles.ts";

type Done = (error?: Error | null) => void;

interface Settings {
  fd: number | FileHandle | null;
  flags: string;
  mode: Mode;
  start: number;
  end: number;
  autoClose: boolean;
  emitClose: boolean;
  highWaterMark: number;
  signal: AbortSignal;
}

export type StreamOptions = Encoded<Partial<Settings>>;

/** What the two kinds of stream share: a file that is opened later, and closed at the end. */
class Source {
  descriptor: number | null;
  /** Null to go on from the descriptor's own. */
  position: number | null;
  readonly #settings: Partial<Settings>;

  constructor(settings: Partial<Settings>) {
    this.#settings = settings;
    this.descriptor = (settings.fd instanceof FileHandle ? settings.fd.fd : settings.fd) ?? null;
    this.position = settings.start ?? null;
  }

  open(owner: ReadStream | WriteStream, usualFlags: string, done: Done): void {
    if (this.descriptor !== null) {
      done();
      return;
    }
    withCallback(open)(
      owner.path,
      this.#settings.flags ?? usualFlags,
      this.#settings.mode,
      (error: Error, descriptor: number) => {
        if (error) return done(error);
        this.descriptor = descriptor;
        done();
        owner.emit("open", descriptor);
        owner.emit("ready");
      },
    );
  }

  advance(count: number): void {
    if (this.position !== null) this.position += count;
  }

  close(error: Error | null, done: (error: Error | null) => void): void {
    const { descriptor } = this;
    const { fd } = this.#settings;
    this.descriptor = null;
    const closed =
      fd instanceof FileHandle
        ? fd.close()
        : defer(() => (descriptor === null ? undefined : close(descriptor)));
    closed.then(() => done(error), done);
  }
}

function commonOptions({
  autoClose = true,
  emitClose,
  highWaterMark = 64 * 1024,
  signal,
}: Partial<Settings>): object {
  return { autoDestroy: autoClose, emitClose, highWaterMark, signal };
}

export class ReadStream extends stream.Readable {
  readonly path: Path | undefined;
  bytesRead = 0;
  readonly #source: Source;
  readonly #length: number;

  constructor(path: Path | undefined, options?: StreamOptions) {
    const settings = optionsOf(options);
    super({ ...commonOptions(settings), encoding: settings.encoding as BufferEncoding });
    this.path = path;
    this.#source = new Source(settings);
    this.#length = (settings.end ?? Number.POSITIVE_INFINITY) - (settings.start ?? 0) + 1;
  }

  get fd(): number | null {
    return this.#source.descriptor;
  }

  get pending(): boolean {
    return this.fd === null;
  }

  override _construct(done: Done): void {
    this.#source.open(this, "r", done);
  }

  override _read(size: number): void {
    const length = Math.max(Math.min(size, this.#length - this.bytesRead), 0);
    withCallback(readBytes)(this.fd, length, this.#source.position, (error: Error, bytes: Uint8Array) => {
      if (error) return void this.destroy(error);
      this.bytesRead += bytes.length;
      this.#source.advance(bytes.length);
      this.push(bytes.length > 0 ? adopt(bytes) : null);
    });
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#source.close(error, done);
  }

  close(callback?: Done): void {
    if (callback) stream.finished(this, callback);
    this.destroy();
  }
}

export class WriteStream extends stream.Writable {
  readonly path: Path | undefined;
  bytesWritten = 0;
  readonly #source: Source;

  constructor(path: Path | undefined, options?: StreamOptions) {
    const settings = optionsOf(options);
    super({ ...commonOptions(settings), defaultEncoding: settings.encoding as BufferEncoding });
    this.path = path;
    this.#source = new Source(settings);
  }

  get fd(): number | null {
    return this.#source.descriptor;
  }

  get pending(): boolean {
    return this.fd === null;
  }

  override _construct(done: Done): void {
    this.#source.open(this, "w", done);
  }

  override _write(bytes: Buffer, _encoding: string, done: Done): void {
    withCallback(write)(this.fd, bytes, 0, null, this.#source.position, (error: Error | null, count = 0) => {
      this.bytesWritten += count;
      this.#source.advance(count);
      done(error);
    });
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#source.close(error, done);
  }

  close(callback?: Done): void {
    if (callback) stream.finished(this, callback);
    this.once("finish", () => this.destroy());
    if (!this.writableEnded) this.end();
  }
}

Object.assign(fs, {
  ReadStream,
  WriteStream,
  createReadStream: (path: Path, options?: StreamOptions) => new ReadStream(path, options),
  createWriteStream: (path: Path, options?: StreamOptions) => new WriteStream(path, options),
});

Object.assign(FileHandle.prototype, {
  createReadStream(this: FileHandle, options?: StreamOptions): ReadStream {
    return new ReadStream(undefined, { ...optionsOf(options), fd: this });
  },
  createWriteStream(this: FileHandle, options?: StreamOptions): WriteStream {
    return new WriteStream(undefined, { ...optionsOf(options), fd: this });
  },
});
