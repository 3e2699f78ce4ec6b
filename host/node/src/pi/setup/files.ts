// Changing a file in one step, so that a kill leaves it as it was or as it should be.

import {
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";

export function read(path: string): string | undefined {
  return existsSync(path) ? readFileSync(path, "utf8") : undefined;
}

/** It keeps a link, and the file's mode. */
export function replace(path: string, text: string): void {
  const exists = existsSync(path);
  const file = exists ? realpathSync(path) : path;
  const staged = `${file}.${process.pid}.new`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(staged, text, { mode: exists ? statSync(file).mode & 0o777 : 0o600, flush: true });
  renameSync(staged, file);
}
