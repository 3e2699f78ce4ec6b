// Each operation is written once, synchronously. Its callback and promise forms are made here.

import * as constants from "unenv/node/internal/fs/constants";
import type { Path } from "../fs/arguments.ts";
import {
  appendFile,
  copyFile,
  type File,
  type FileOptions,
  readFile,
  truncate,
  writeFile,
} from "../fs/content.ts";
import {
  close,
  fchmod,
  fdatasync,
  fstat,
  fsync,
  ftruncate,
  open,
  read,
  write,
  writev,
} from "../fs/descriptors.ts";
import {
  cp,
  cpSync,
  type ListOptions,
  mkdir,
  mkdtemp,
  readdir,
  rename,
  rm,
  rmdir,
  unlink,
} from "../fs/folders.ts";
import { Dir, FileHandle, readInto } from "../fs/handles.ts";
import { access, chmod, Dirent, existsSync, lstat, readlink, realpath, Stats, stat } from "../fs/stats.ts";
import { unwatchFile, type WatchOptions, watch, watchFile } from "../fs/watch.ts";
import { toBytes } from "../support/buffer.ts";
import { concatenate } from "../support/bytes.ts";
import { callbackify, defer, PROMISIFIED, withCallback, withPromise } from "../support/defer.ts";
import { on } from "../support/event-promises.ts";
import { missing, missingMembers, NOT_NAMED } from "../support/missing.ts";
import { NO_LINKS } from "../table.ts";

type Operations = Record<string, (...args: never[]) => unknown>;

function lacking(names: string, reason?: string): Operations {
  return missingMembers("fs", names, reason);
}

const BY_PATH: Operations = {
  access,
  appendFile,
  chmod,
  copyFile,
  lstat,
  mkdir,
  mkdtemp,
  opendir: (path: Path, options?: ListOptions) => new Dir(path, options),
  readdir,
  readFile,
  readlink,
  realpath,
  rename,
  rm,
  rmdir,
  stat,
  truncate,
  unlink,
  writeFile,
  ...lacking("link symlink", NO_LINKS),
  ...lacking("chown lchown utimes lutimes statfs glob mkdtempDisposable"),
};

const BY_DESCRIPTOR: Operations = {
  open,
  close,
  read,
  write,
  writev,
  fstat,
  ftruncate,
  fchmod,
  fsync,
  fdatasync,
  ...lacking("fchown futimes readv"),
};

function forms<Form>(
  operations: Operations,
  make: (work: Operations[string]) => Form,
  suffix = "",
): Record<string, Form> {
  return Object.fromEntries(Object.entries(operations).map(([name, work]) => [name + suffix, make(work)]));
}

/** The promise form alone also takes its data in pieces. */
function takingPieces(
  put: typeof writeFile,
): (file: File, data: unknown, options?: FileOptions) => Promise<void> {
  return async (file, data, options) => {
    const inPieces =
      typeof data === "object" &&
      data &&
      !ArrayBuffer.isView(data) &&
      (Symbol.asyncIterator in data || Symbol.iterator in data);
    const encoding = typeof options === "string" ? options : options?.encoding;
    const whole = inPieces
      ? concatenate(await Array.fromAsync(data as Iterable<unknown>, (piece) => toBytes(piece, encoding)))
      : data;
    return defer(() => put(file, whole, options), [options]);
  };
}

export const promises = {
  ...forms(BY_PATH, withPromise),
  constants,
  cp,
  open: withPromise((...args: Parameters<typeof open>) => new FileHandle(open(...args))),
  writeFile: takingPieces(writeFile),
  appendFile: takingPieces(appendFile),
  // It is iterated, where the others are awaited.
  glob: missing("fs.glob"),
  async *watch(path: Path, options?: Exclude<WatchOptions, string>): AsyncGenerator<object> {
    const watcher = watch(path, options);
    try {
      for await (const [eventType, filename] of on(watcher, "change", { signal: options?.signal }))
        yield { eventType, filename };
    } finally {
      watcher.close();
    }
  },
};

/** For a function whose callback gets two results, which `promisify` turns into one object. */
function withResults<Args extends unknown[]>(work: (...args: Args) => object): unknown {
  return Object.assign(withCallback(work, Object.values), { [PROMISIFIED]: withPromise(work) });
}

const ALL = { ...BY_PATH, ...BY_DESCRIPTOR };
const realpathLater = withCallback(realpath);

export default {
  ...forms(ALL, (work) => work, "Sync"),
  ...forms(ALL, withCallback),
  ...lacking("createReadStream createWriteStream ReadStream WriteStream", NOT_NAMED),
  ...lacking("openAsBlob"),
  close: (descriptor: number, callback: unknown = () => {}) => withCallback(close)(descriptor, callback),
  read: withResults(readInto),
  write: withResults((...args: Parameters<typeof write>) => ({
    bytesWritten: write(...args),
    buffer: args[1],
  })),
  realpath: Object.assign(realpathLater, { native: realpathLater }),
  realpathSync: Object.assign(realpath, { native: realpath }),
  exists: Object.assign(
    (path: Path, callback: (exists: boolean) => void) => void defer(() => existsSync(path)).then(callback),
    {
      [PROMISIFIED]: withPromise(existsSync),
    },
  ),
  existsSync,
  cp: callbackify(cp),
  cpSync,
  watch,
  watchFile,
  unwatchFile,
  constants,
  promises,
  Dir,
  Dirent,
  Stats,
};
