// `createReadStream` and `createWriteStream`, which bring the whole of `stream` with them.
//
// graceful-fs, which much of npm uses, extends these classes by calling them on its own object, and gives
// them an `open` of its own. So they are plain functions, with their state in Node's public fields.

import type { Readable, Writable } from "node:stream";
import fs from "../modules/fs.ts";
import stream from "../modules/stream.ts";
import { Buffer } from "../support/buffer.ts";
import {
  invalidType,
  outOfRange,
  requireBoolean,
  requireFunction,
  requireInteger,
} from "../support/errors.ts";
import { nextTick } from "../support/ticks.ts";
import { type Encoded, type Mode, optionsOf, type Path, pathOf, USUAL_MODE } from "./arguments.ts";
import { requireDescriptor } from "./descriptors.ts";
import { FileHandle } from "./handles.ts";

type Done = (error?: Error | null) => void;
/** The callback forms that a stream works through: those of `fs`, unless the caller gives others. */
type Calls = Record<string, (...args: unknown[]) => void>;

interface Settings {
  fd: number | FileHandle | null;
  fs: Calls;
  flags: string;
  mode: Mode;
  start: number;
  end: number;
  autoClose: boolean;
  flush: boolean;
  highWaterMark: number;
}

export type StreamOptions = Encoded<Partial<Settings>>;

const SETTINGS = Symbol("settings");

interface Shared {
  [SETTINGS]: Partial<Settings> & { fs: Calls };
  fd: number | null;
  path?: Path;
  flags?: string;
  mode?: Mode;
  start?: number;
  /** Undefined to go on from the descriptor's own position. */
  pos?: number;
  open?: () => void;
}

type Reader = Readable & Shared & { end: number; bytesRead: number };
type Writer = Writable & Shared & { bytesWritten: number };

/** Sets up what both kinds have, and gives the options for the stream beneath. */
function initialise(
  self: Reader | Writer,
  path: Path | undefined,
  settings: Partial<Settings>,
  flags: string,
): object {
  const { fd, start, autoClose = true } = settings;
  if (fd === undefined || fd === null) {
    self.fd = null;
    self.path = path instanceof Uint8Array ? path : pathOf(path);
    self.flags = settings.flags ?? flags;
    self.mode = settings.mode ?? USUAL_MODE;
  } else if (fd instanceof FileHandle) {
    self.fd = requireDescriptor(fd.fd);
    fd.on("close", () => self.destroy());
  } else {
    if (typeof fd !== "number")
      throw invalidType("options.fd", "of type number or an instance of FileHandle", fd);
    self.fd = fd;
  }
  const calls = settings.fs ?? (fs as unknown as Calls);
  const needed = [self.fd === null && "open", flags === "r" ? "read" : "write", autoClose && "close"];
  for (const name of needed) if (name) requireFunction(`options.fs.${name}`, calls[name]);
  self[SETTINGS] = { ...settings, fs: calls };
  self.start = self.pos = start === undefined ? undefined : requireInteger("start", start);
  return { ...settings, autoDestroy: autoClose };
}

/** The package takes two ticks to turn to the writes that waited, and one made in between would overtake them. */
function keepOrder(self: Writer): void {
  self.cork();
  nextTick(() => nextTick(() => self.uncork()));
}

const SHARED = {
  get pending(): boolean {
    return (this as unknown as Shared).fd === null;
  },

  _construct(this: Reader | Writer, done: Done): void {
    if (this.fd !== null) {
      done();
    } else if (this.open) {
      // A subclass's `open` emits its outcome.
      this.once("open", () => done());
      this.open();
    } else {
      this[SETTINGS].fs.open(this.path, this.flags, this.mode, (error: Error | null, descriptor: number) => {
        if (error) return done(error);
        this.fd = descriptor;
        if ("cork" in this) keepOrder(this);
        done();
        this.emit("open", descriptor);
        this.emit("ready");
      });
    }
  },

  _destroy(this: Reader | Writer, error: Error | null, done: Done): void {
    const { fd: given, fs: calls, flush } = this[SETTINGS];
    const { fd } = this;
    const close = (earlier?: Error | null): void => {
      const closed = (last?: Error | null): void => done(last || earlier || error);
      if (given instanceof FileHandle) given.close().then(() => closed(), closed);
      else calls.close(fd, closed);
      this.fd = null;
    };
    if (fd === null) done(error);
    else if (flush) calls.fsync(fd, close);
    else close();
  },
};

function inherit(
  Kind: { prototype: object },
  Base: { prototype: object },
  state: string,
  methods: object,
): void {
  Object.setPrototypeOf(Kind, Base);
  Object.setPrototypeOf(Kind.prototype, Base.prototype);
  Object.defineProperties(Kind.prototype, {
    ...Object.getOwnPropertyDescriptors(SHARED),
    ...Object.getOwnPropertyDescriptors(methods),
    autoClose: {
      get(): boolean {
        return this[state].autoDestroy;
      },
      set(closes: boolean): void {
        this[state].autoDestroy = closes;
      },
    },
  });
}

export function ReadStream(
  this: Reader | undefined,
  path: Path | undefined,
  options?: StreamOptions,
): Reader {
  const self: Reader = this instanceof ReadStream ? this : Object.create(ReadStream.prototype);
  const settings = optionsOf(options);
  const beneath = initialise(self, path, settings, "r");
  const { start = 0, end = Number.POSITIVE_INFINITY } = settings;
  self.end = end === Number.POSITIVE_INFINITY ? end : requireInteger("end", end);
  if (start > end) throw outOfRange("start", `<= "end" (here: ${end})`, start);
  self.bytesRead = 0;
  Reflect.apply(stream.Readable, self, [beneath]);
  return self;
}

inherit(ReadStream, stream.Readable, "_readableState", {
  _read(this: Reader, size: number): void {
    const length = Math.min(size, this.end - (this.pos ?? this.bytesRead) + 1);
    if (length <= 0) return void this.push(null);
    const target = Buffer.allocUnsafe(length);
    this[SETTINGS].fs.read(this.fd, target, 0, length, this.pos, (error: Error | null, count: number) => {
      if (error)
        return void (Reflect.get(this, "autoClose") ? this.destroy(error) : this.emit("error", error));
      if (this.pos !== undefined) this.pos += count;
      this.bytesRead += count;
      // A short piece is copied, so that it does not keep the whole buffer.
      this.push(count === 0 ? null : count < length ? Buffer.from(target.subarray(0, count)) : target);
    });
  },

  close(this: Reader, callback?: Done): void {
    if (typeof callback === "function") stream.finished(this, callback);
    this.destroy();
  },
});

export function WriteStream(
  this: Writer | undefined,
  path: Path | undefined,
  options?: StreamOptions,
): Writer {
  const self: Writer = this instanceof WriteStream ? this : Object.create(WriteStream.prototype);
  const settings = optionsOf(options);
  requireBoolean("options.flush", settings.flush ?? false);
  const beneath = initialise(self, path, settings, "w");
  self.bytesWritten = 0;
  Reflect.apply(stream.Writable, self, [{ ...beneath, decodeStrings: true }]);
  if (settings.encoding) self.setDefaultEncoding(settings.encoding as BufferEncoding);
  return self;
}

function writeAll(self: Writer, bytes: Buffer, done: Done): void {
  self[SETTINGS].fs.write(self.fd, bytes, 0, bytes.length, self.pos, (error: Error | null, count: number) => {
    if (error) return done(error);
    if (self.pos !== undefined) self.pos += count;
    self.bytesWritten += count;
    if (count < bytes.length) writeAll(self, bytes.subarray(count), done);
    else done();
  });
}

inherit(WriteStream, stream.Writable, "_writableState", {
  _write(this: Writer, bytes: Buffer, _encoding: string, done: Done): void {
    writeAll(this, bytes, done);
  },

  _writev(this: Writer, pieces: { chunk: Buffer }[], done: Done): void {
    writeAll(this, Buffer.concat(pieces.map(({ chunk }) => chunk)), done);
  },

  close(this: Writer, callback?: Done): void {
    if (callback && this.closed) return void stream.finished(this, () => callback());
    if (callback) this.on("close", callback);
    if (!Reflect.get(this, "autoClose")) this.on("finish", () => this.destroy());
    this.end();
  },

  destroySoon: stream.Writable.prototype.end,
});

const classes = fs as unknown as Record<string, new (path: Path, options?: StreamOptions) => object>;

function createReadStream(path: Path, options?: StreamOptions): object {
  return new classes.ReadStream(path, options);
}

function createWriteStream(path: Path, options?: StreamOptions): object {
  return new classes.WriteStream(path, options);
}

Object.assign(fs, {
  ReadStream,
  WriteStream,
  createReadStream,
  createWriteStream,
});

Object.assign(FileHandle.prototype, {
  createReadStream(this: FileHandle, options?: StreamOptions): Reader {
    return ReadStream.call(undefined, undefined, { ...optionsOf(options), fd: this });
  },
  createWriteStream(this: FileHandle, options?: StreamOptions): Writer {
    return WriteStream.call(undefined, undefined, { ...optionsOf(options), fd: this });
  },
});
