// The host sends no file events, so watching is polling.

import path from "../modules/path.ts";
import { now } from "../support/clock.ts";
import EventEmitter from "../support/emitter.ts";
import { requireBoolean, requireFunction, systemError, unlessCode } from "../support/errors.ts";
import { refuseOptions } from "../support/missing.ts";
import { nextTick } from "../support/ticks.ts";
import { setTimeout, type Timeout } from "../support/timers.ts";
import { type Encoded, optionsOf, type Path, pathOf } from "./arguments.ts";
import { NO_FILE } from "./devices.ts";
import { entriesOf, nameBelow } from "./folders.ts";
import { metadataIfAny, presentName, type StatOptions, type Stats, statusIfAny, toStats } from "./stats.ts";

const WATCH_INTERVAL_MS = 100;
/** Node's own default for `watchFile`. */
const WATCH_FILE_INTERVAL_MS = 5007;
/** A poll waits at least this many times as long as the last one took, so a large tree costs little. */
const REST_RATIO = 50;

type Listener = (...args: unknown[]) => unknown;
export type WatchOptions = Encoded<{ recursive?: boolean; signal?: AbortSignal }>;

class Watcher extends EventEmitter {
  #timer: Timeout | undefined;

  constructor(poll: () => void, interval: number) {
    super();
    this.setMaxListeners(0);
    const round = (): void => {
      const start = now();
      try {
        poll();
      } finally {
        if (this.#timer) this.#timer = setTimeout(round, Math.max(interval, (now() - start) * REST_RATIO));
      }
    };
    this.#timer = setTimeout(round, interval);
  }

  /** A listener may close it between two changes of one poll. */
  tell(...change: unknown[]): void {
    if (this.#timer) this.emit("change", ...change);
  }

  close(): void {
    if (!this.#timer) return;
    this.#timer.close();
    this.#timer = undefined;
    nextTick(() => this.emit("close"));
  }

  /** What `watchFile`'s watcher calls it. */
  stop(): void {
    if (this.#timer) nextTick(() => this.emit("stop"));
    this.close();
  }

  // No watcher keeps a session open.
  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}

/**
 * What a name stands for, and what that is like. A whole-file write makes a new file under the old
 * name, where Node's does not, so that counts as a change and not as a rename.
 */
type Version = [kind: string, state: string];

function versionOf(file: string, followLinks: boolean): Version | undefined {
  const found = metadataIfAny("watch", file, followLinks);
  if (!found) return undefined;
  return [
    found.kind,
    found.kind === "directory" ? "" : `${found.createdMs} ${found.modifiedMs} ${found.size} ${found.mode}`,
  ];
}

function survey(root: string, isFolder: boolean, recursive?: boolean): Map<string, Version | undefined> {
  if (!isFolder) return new Map([[path.basename(root), versionOf(root, true)]]);
  const entries = unlessCode(["ENOENT"], () => entriesOf(root, recursive, "watch")) ?? [];
  return new Map(
    entries.map((entry) => [nameBelow(root, entry), versionOf(`${entry.parentPath}/${entry.name}`, false)]),
  );
}

export function watch(given: Path, options?: WatchOptions | Listener, listener?: Listener): Watcher {
  if (typeof options === "function") return watch(given, {}, options);
  const root = pathOf(given);
  const { recursive, signal } = optionsOf(options);
  requireBoolean("options.recursive", recursive ?? false);
  refuseOptions("fs.watch", optionsOf(options), ["ignore"]);
  const found = metadataIfAny("watch", root, true);
  if (!found) throw Object.assign(systemError("ENOENT", "watch", root), { filename: root });
  const look = (): ReturnType<typeof survey> => survey(root, found.kind === "directory", recursive);
  let known = look();

  function poll(): void {
    const before = known;
    try {
      known = look();
    } catch (error) {
      watcher.close();
      watcher.emit("error", error);
    }
    for (const name of new Set([...before.keys(), ...known.keys()])) {
      const [old, current] = [before.get(name), known.get(name)];
      if (old?.[0] !== current?.[0]) watcher.tell("rename", presentName(name, options as Encoded));
      // In Node a file that is made and then written gives both.
      if (current?.[1] && old?.[1] !== current[1])
        watcher.tell("change", presentName(name, options as Encoded));
    }
  }

  const watcher = new Watcher(poll, WATCH_INTERVAL_MS);
  if (listener) watcher.on("change", listener);
  if (signal?.aborted) watcher.close();
  signal?.addEventListener("abort", () => watcher.close());
  return watcher;
}

const watchedFiles = new Map<string, Watcher>();

export function watchFile(
  given: Path,
  options: (StatOptions & { interval?: number }) | Listener,
  listener?: Listener,
): Watcher {
  if (typeof options === "function") return watchFile(given, {}, options);
  const checked = requireFunction("listener", listener);
  const file = path.resolve(pathOf(given));
  const existing = watchedFiles.get(file);
  if (existing) return existing.on("change", checked);

  const look = (): Stats => toStats(statusIfAny("watch", file, true) ?? NO_FILE, options);
  let known = look();
  const watcher = new Watcher(() => {
    const before = known;
    known = look();
    if (known.mtimeMs !== before.mtimeMs || known.size !== before.size || known.mode !== before.mode) {
      watcher.tell(known, before);
    }
  }, options?.interval ?? WATCH_FILE_INTERVAL_MS);
  if (!known.mode) nextTick(() => watcher.tell(known, known));
  watchedFiles.set(file, watcher);
  return watcher.on("change", checked);
}

export function unwatchFile(given: Path, listener?: Listener): void {
  const file = path.resolve(pathOf(given));
  const watcher = watchedFiles.get(file);
  if (listener && watcher?.off("change", listener).listenerCount("change")) return;
  watcher?.stop();
  watchedFiles.delete(file);
}
