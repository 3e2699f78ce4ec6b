// Each operation is written once, synchronously. Its callback and promise forms are made here.

import * as flags from "unenv/node/internal/fs/constants";
import type { Encoded, Path } from "../fs/arguments.ts";
import { chmod, chown, fchmod, fchown, futimes, lchown, lutimes, utimes } from "../fs/attributes.ts";
import {
  appendFile,
  copyFile,
  type File,
  type FileOptions,
  readFile,
  truncate,
  writeFile,
} from "../fs/content.ts";
import { cp, cpLater, cpSync } from "../fs/copy.ts";
import {
  close,
  fdatasync,
  fstat,
  fsync,
  ftruncate,
  open,
  read,
  readv,
  write,
  writev,
} from "../fs/descriptors.ts";
import { type ListOptions, mkdir, mkdtemp, readdir, rename, rm, rmdir, unlink } from "../fs/folders.ts";
import { Dir, FileHandle, readInto, withData } from "../fs/handles.ts";
import { access, Dirent, existsSync, lstat, readlink, realpath, Stats, stat } from "../fs/stats.ts";
import { unwatchFile, type WatchOptions, watch, watchFile } from "../fs/watch.ts";
import { defer, PROMISIFIED, withCallback, withPromise } from "../support/defer.ts";
import { requireFunction } from "../support/errors.ts";
import { on } from "../support/event-promises.ts";
import { named } from "../support/globals.ts";
import { missing, missingMembers, NOT_NAMED } from "../support/missing.ts";
import { NO_LINKS } from "../table.ts";
import { Blob } from "../web/blob.ts";
import path from "./path.ts";

const constants: object = Object.assign(Object.create(null), flags);

type Operations = Record<string, (...args: never[]) => unknown>;

function lacking(names: string, reason?: string): Operations {
  return missingMembers("fs", names, reason);
}

const BY_PATH: Operations = {
  access,
  appendFile,
  chmod,
  chown,
  copyFile,
  lchown,
  lstat,
  lutimes,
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
  utimes,
  writeFile,
  ...lacking("link symlink", NO_LINKS),
  ...lacking("statfs"),
  ...lacking("glob", NOT_NAMED),
};

const BY_DESCRIPTOR: Operations = {
  open,
  close,
  read,
  readv,
  write,
  writev,
  fstat,
  ftruncate,
  fchmod,
  fsync,
  fdatasync,
  fchown,
  futimes,
};

function forms<Form>(
  operations: Operations,
  make: (work: Operations[string]) => Form,
  suffix = "",
): Record<string, Form> {
  return Object.fromEntries(Object.entries(operations).map(([name, work]) => [name + suffix, make(work)]));
}

function takingPieces(
  put: typeof writeFile,
): (file: File, data: unknown, options?: FileOptions) => Promise<void> {
  return (file, data, options) =>
    withData(data, options, (whole) => defer(() => put(file, whole, options), [options]));
}

/** A new temporary folder, and what removes it even after `chdir`. */
function removable(prefix: Path, options?: Encoded): { path: string | Buffer; remove(): void } {
  const made = mkdtemp(prefix, options);
  const whole = path.resolve(String(made));
  return { path: made, remove: () => rm(whole, { recursive: true, force: true }) };
}

export const promises = named({
  ...forms(BY_PATH, withPromise),
  constants,
  cp,
  open: withPromise((...args: Parameters<typeof open>) => new FileHandle(open(...args))),
  writeFile: takingPieces(writeFile),
  appendFile: takingPieces(appendFile),
  mkdtempDisposable: withPromise((prefix: Path, options?: Encoded) => {
    const made = removable(prefix, options);
    const remove = withPromise(made.remove);
    return { path: made.path, remove, [Symbol.asyncDispose]: remove };
  }),
  // It is iterated, where the others are awaited.
  glob: missing("fs.glob", NOT_NAMED),
  async *watch(path: Path, options?: Exclude<WatchOptions, string>): AsyncGenerator<object> {
    const watcher = watch(path, options);
    try {
      for await (const [eventType, filename] of on(watcher, "change", { signal: options?.signal }))
        yield { eventType, filename };
    } finally {
      watcher.close();
    }
  },
});

/** For a function whose callback gets two results, which `promisify` turns into one object. */
function withResults<Args extends unknown[]>(work: (...args: Args) => object): unknown {
  return Object.assign(withCallback(work, Object.values), { [PROMISIFIED]: withPromise(work) });
}

function exists(path: Path, callback: (exists: boolean) => void): void {
  requireFunction("cb", callback);
  withCallback(existsSync)(path, (_: unknown, found = false) => callback(found));
}

const ALL = { ...BY_PATH, ...BY_DESCRIPTOR };
const realpathLater = withCallback(realpath);

export default named({
  ...forms(ALL, (work) => work, "Sync"),
  ...forms(ALL, withCallback),
  ...lacking("createReadStream createWriteStream ReadStream WriteStream", NOT_NAMED),
  openAsBlob: withPromise((path: Path, options?: { type?: string }) => new Blob([readFile(path)], options)),
  close: (descriptor: number, callback: unknown = () => {}) => withCallback(close)(descriptor, callback),
  read: withResults(readInto),
  readv: withResults((...args: Parameters<typeof readv>) => ({
    bytesRead: readv(...args),
    buffers: args[1],
  })),
  write: withResults((...args: Parameters<typeof write>) => ({
    bytesWritten: write(...args),
    buffer: args[1],
  })),
  writev: withResults((...args: Parameters<typeof writev>) => ({
    bytesWritten: writev(...args),
    buffer: args[1],
  })),
  realpath: Object.assign(realpathLater, { native: realpathLater }),
  realpathSync: Object.assign(realpath, { native: realpath }),
  exists: Object.assign(exists, { [PROMISIFIED]: withPromise(existsSync) }),
  existsSync,
  mkdtempDisposableSync(prefix: Path, options?: Encoded): object {
    const made = removable(prefix, options);
    return { ...made, [Symbol.dispose]: made.remove };
  },
  cp: cpLater,
  cpSync,
  watch,
  watchFile,
  unwatchFile,
  constants,
  F_OK: flags.F_OK,
  R_OK: flags.R_OK,
  W_OK: flags.W_OK,
  X_OK: flags.X_OK,
  promises,
  Dir,
  Dirent,
  Stats,
});
