import portable from "path-browserify";
import { requireString } from "../support/errors.ts";
import { missingMembers } from "../support/missing.ts";

type Parts = Partial<ReturnType<typeof portable.parse>>;

/** The package's own errors lack Node's code. */
function checked<Result>(work: (...paths: string[]) => Result): (...paths: string[]) => Result {
  return (...paths) => work(...paths.map((path) => requireString("path", path)));
}

/** For a function of one path, which may well be given to `Array.map`. */
function single<Result>(work: (path: string) => Result): (path: string) => Result {
  return (path) => work(requireString("path", path));
}

const posix = {
  sep: "/",
  delimiter: ":",
  join: checked(portable.join),
  resolve: checked(portable.resolve),
  relative: (from: string, to: string): string =>
    portable.relative(requireString("from", from), requireString("to", to)),
  basename: (path: string, suffix?: string): string => portable.basename(requireString("path", path), suffix),
  dirname: single(portable.dirname),
  extname: single(portable.extname),
  normalize: single(portable.normalize),
  isAbsolute: single(portable.isAbsolute),
  parse: single(portable.parse),
  format: (parts: Parts): string => portable.format({ ...parts, ext: parts.ext?.replace(/^(?=[^.])/, ".") }),
  toNamespacedPath: (path: string): string => path,
  ...missingMembers("path", "matchesGlob"),
};

/** A drive or a share, and the rest with forward slashes. */
function splitDevice(path: string): [device: string, rest: string] {
  const forward = requireString("path", path).replaceAll("\\", "/");
  const [device = ""] = /^(?:[a-z]:|\/\/[^/]+\/[^/]+)/i.exec(forward) ?? [];
  return [device, forward.slice(device.length) || (device.length > 2 ? "/" : "")];
}

function normalizeWindows(path: string): string {
  const [device, rest] = splitDevice(path);
  return (device + portable.normalize(rest)).replaceAll("/", "\\");
}

/** Enough to recognise and tidy a Windows path. Nothing here runs on Windows. */
export const win32 = {
  sep: "\\",
  delimiter: ";",
  normalize: normalizeWindows,
  join: checked((...paths) => normalizeWindows(paths.filter(Boolean).join("\\"))),
  isAbsolute: (path: string): boolean => splitDevice(path)[1].startsWith("/"),
  basename: (path: string, suffix?: string): string => portable.basename(splitDevice(path)[1], suffix),
  extname: (path: string): string => portable.extname(splitDevice(path)[1]),
  dirname(path: string): string {
    const [device, rest] = splitDevice(path);
    if (!rest.replace(/(?<=.)\/+$/, "").includes("/")) return device || ".";
    return path.slice(0, device.length + portable.dirname(rest).length);
  },
  ...missingMembers("path.win32", "resolve relative parse format toNamespacedPath matchesGlob"),
};

Object.assign(win32, { posix, win32 });

export default Object.assign(posix, { posix, win32 });
