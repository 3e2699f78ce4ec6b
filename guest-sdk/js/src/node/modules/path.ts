import portable from "path-browserify";
import * as windows from "../path/windows.ts";
import { requireObject, requireString } from "../support/errors.ts";
import { named } from "../support/globals.ts";
import { missingMembers, NOT_NAMED } from "../support/missing.ts";

type Parts = ReturnType<typeof portable.parse>;

/** The package's own errors lack Node's code. This is for a function of one path, which may well be given to `Array.map`. */
function single<Result>(work: (path: string) => Result): (path: string) => Result {
  return (path) => work(requireString("path", path));
}

function format(separator: string, parts: Partial<Parts>): string {
  const { root, dir, base, name, ext } = requireObject("pathObject", parts);
  const folder = dir || root;
  const file = base || `${name || ""}${ext && !ext.startsWith(".") ? "." : ""}${ext || ""}`;
  if (!folder) return file;
  return folder === root ? folder + file : folder + separator + file;
}

const posix = named({
  sep: "/",
  delimiter: ":",
  join: (...paths: string[]): string => portable.join(...paths.map((path) => requireString("path", path))),
  resolve: (...paths: string[]): string =>
    portable.resolve(...paths.map((path, index) => requireString(`paths[${index}]`, path))),
  relative: (from: string, to: string): string =>
    portable.relative(requireString("from", from), requireString("to", to)),
  basename: (path: string, suffix?: string): string =>
    portable.basename(
      requireString("path", path),
      suffix === undefined ? suffix : requireString("suffix", suffix),
    ),
  dirname: single(portable.dirname),
  extname: single(portable.extname),
  normalize: single(portable.normalize),
  isAbsolute: single(portable.isAbsolute),
  parse: single(portable.parse),
  format: (parts: Partial<Parts>): string => format("/", parts),
  toNamespacedPath: (path: string): string => path,
  ...missingMembers("path", "matchesGlob", NOT_NAMED),
});

export const win32 = {
  ...windows,
  sep: "\\",
  delimiter: ";",
  format: (parts: Partial<Parts>): string => format("\\", parts),
  ...missingMembers("path.win32", "matchesGlob", NOT_NAMED),
};

Object.assign(win32, { posix, win32 });

export default Object.assign(posix, { posix, win32 });
