// Files of variables: `util.parseEnv` and `process.loadEnvFile`.

import type { Path } from "../fs/arguments.ts";
import { readFile } from "../fs/content.ts";
import process from "../modules/process.ts";
import util from "../modules/util.ts";
import { env } from "../support/environment.ts";
import { requireString } from "../support/errors.ts";

/** A comment, or a name with a value that is quoted, over any number of lines, or else ends with its line. */
const LINE = /^[ \t]*(?:#.*|(?:export +)?([^=\n]*)=[ \t]*(?:(["'`])((?:(?!\2)[\s\S])*)\2.*|(.*)))/gm;

function parseEnv(content: string): Record<string, string> {
  const pairs: [string, string][] = [];
  for (const [, name, quote, quoted, plain] of requireString("content", content)
    .replaceAll("\r", "")
    .matchAll(LINE)) {
    if (!name?.trim()) continue;
    // A quote that is never closed keeps the rest of its line.
    const bare = /^["'`]/.test(plain) ? plain : plain?.replace(/#.*/, "").trim();
    pairs.push([name.trim(), quote === '"' ? quoted.replaceAll("\\n", "\n") : (quoted ?? bare)]);
  }
  return Object.fromEntries(
    pairs.sort(([first], [second]) => Number(first > second) - Number(first < second)),
  );
}

function loadEnvFile(path: Path = ".env"): void {
  for (const [name, value] of Object.entries(parseEnv(readFile(path, "utf8") as string))) env[name] ??= value;
}

Object.assign(util, { parseEnv });
Object.assign(process, { loadEnvFile });
