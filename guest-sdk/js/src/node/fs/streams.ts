// `createReadStream` and `createWriteStream`, which bring the whole of `stream` with them.

import fs from "../modules/fs.ts";
import stream from "../modules/stream.ts";
import { adopt } from "../support/buffer.ts";
import { defer, withCallback } from "../support/defer.ts";
import { type Encoded, type Mode, optionsOf, type Path } from "./arguments.ts";
import { close, fsync, open, readBytes, write } from "./descriptors.ts";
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
  flush: boolean;
  highWaterMark: number;
  signal: AbortSignal;
}

export type StreamOptions = Encoded<Partial<Settings>>;

/** What the two kinds of stream share: a file that is opened later, and closed at the end. */
class Source {
  descriptor: number | null;
  /** Null to go on from the descriptor's own. */
  position: number | null;
  /** How many bytes are to be read at most. */
  readonly length: number;
  readonly #settings: Partial<Settings>;

  constructor(settings: Partial<Settings>) {
    this.#settings = settings;
    this.descriptor = (settings.fd instanceof FileHandle ? settings.fd.fd : settings.fd) ?? null;
    this.position = settings.start ?? null;
    this.length = (settings.end ?? Number.POSITIVE_INFINITY) - (settings.start ?? 0) + 1;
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

  flush(): void {
    if (this.#settings.flush && this.descriptor !== null) fsync(this.descriptor);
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

const SOURCE = Symbol("source");

/** Sets up either kind of stream on an object that exists already. */
function initialise(target: object, path: Path | undefined, options?: StreamOptions): void {
  const settings = optionsOf(options);
  const { autoClose = true, emitClose, highWaterMark = 64 * 1024, signal, encoding } = settings;
  const common = { autoDestroy: autoClose, emitClose, highWaterMark, signal };
  const reads = target instanceof ReadStream;
  Object.assign(target, { path, [SOURCE]: new Source(settings), [reads ? "bytesRead" : "bytesWritten"]: 0 });
  if (reads) Reflect.apply(stream.Readable, target, [{ ...common, encoding }]);
  else Reflect.apply(stream.Writable, target, [{ ...common, defaultEncoding: encoding }]);
}

/** What both kinds of stream have. It leaves running the constructor of `Base` to `initialise`. */
function fileStream<Kind extends object>(Base: new () => Kind) {
  function Uninitialised(): void {}
  Object.setPrototypeOf(Uninitialised.prototype, Base.prototype);

  class FileStream extends (Uninitialised as unknown as new () => object) {
    declare readonly path: Path | undefined;
    declare readonly [SOURCE]: Source;

    constructor(path: Path | undefined, options?: StreamOptions) {
      super();
      initialise(this, path, options);
    }

    get fd(): number | null {
      return this[SOURCE].descriptor;
    }

    get pending(): boolean {
      return this.fd === null;
    }

    _destroy(error: Error | null, done: Done): void {
      this[SOURCE].close(error, done);
    }
  }

  return FileStream as new (
    path: Path | undefined,
    options?: StreamOptions,
  ) => FileStream & Kind;
}

/** graceful-fs, which much of npm uses, extends these classes by calling them on its own object. */
function callable(Kind: typeof ReadStream | typeof WriteStream): unknown {
  return new Proxy(Kind, { apply: (_, target, [path, options]) => initialise(target, path, options) });
}

export class ReadStream extends fileStream(stream.Readable) {
  declare bytesRead: number;

  override _construct(done: Done): void {
    this[SOURCE].open(this, "r", done);
  }

  override _read(size: number): void {
    const length = Math.max(Math.min(size, this[SOURCE].length - this.bytesRead), 0);
    withCallback(readBytes)(this.fd, length, this[SOURCE].position, (error: Error, bytes: Uint8Array) => {
      if (error) return void this.destroy(error);
      this.bytesRead += bytes.length;
      this[SOURCE].advance(bytes.length);
      this.push(bytes.length > 0 ? adopt(bytes) : null);
    });
  }

  close(callback?: Done): void {
    if (callback) stream.finished(this, callback);
    this.destroy();
  }
}

export class WriteStream extends fileStream(stream.Writable) {
  declare bytesWritten: number;

  override _construct(done: Done): void {
    this[SOURCE].open(this, "w", done);
  }

  override _write(bytes: Buffer, _encoding: string, done: Done): void {
    withCallback(write)(this.fd, bytes, 0, null, this[SOURCE].position, (error: Error | null, count = 0) => {
      this.bytesWritten += count;
      this[SOURCE].advance(count);
      done(error);
    });
  }

  override _final(done: Done): void {
    defer(() => this[SOURCE].flush()).then(() => done(), done);
  }

  close(callback?: Done): void {
    if (callback) stream.finished(this, callback);
    this.once("finish", () => this.destroy());
    if (!this.writableEnded) this.end();
  }
}

Object.assign(fs, {
  ReadStream: callable(ReadStream),
  WriteStream: callable(WriteStream),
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
