// Which of the files in a Node checkout concern the modules that the sandbox offers.

import { globSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { MODULES } from "./extension/modules.js";

export interface Job {
  suite: "node" | "web";
  group: string;
  file: string;
}

/** By the start of a file's name in `test/parallel`. */
const NODE_GROUPS: Record<string, RegExp> = {
  assert: /^assert/,
  buffer: /^(buffer|blob)/,
  child_process: /^child-process/,
  console: /^console/,
  crypto:
    /^crypto-(hash|hmac|pbkdf2|hkdf|random|oneshot|cipheriv|padding(?!-aes)|padding-aes|gcm|stream|secret|update)/,
  diagnostics_channel: /^diagnostics-channel/,
  events: /^(event-(?!loop)|events|eventtarget|abort(controller|signal))/,
  fs: /^(fs|file)-/,
  os: /^os\b/,
  path: /^path\b/,
  process: /^(process|next-tick)/,
  querystring: /^querystring/,
  readline: /^readline/,
  stream: /^(stream|readable|webstream)/,
  string_decoder: /^string-decoder/,
  timers: /^timers/,
  url: /^(url|whatwg-url)\b/,
  util: /^(util|parse-args|mime|whatwg-encoding)/,
  zlib: /^zlib/,
};

const WEB_GROUPS = [
  "FileAPI/blob",
  "FileAPI/file",
  "compression",
  "console",
  "dom/abort",
  "dom/events",
  "encoding",
  "html/webappapis",
  "streams",
  "url",
  "user-timing",
];

/** A test that needs these is about the `node` program, or its insides, and not about a module. */
const ABOUT_THE_PROGRAM =
  /^\/\/ Flags:|process\.(execPath|argv\[0\]|binding)|\b(fork|fetch)\(|spawnPromisified|common\/(child_process|gc)|new Worker\(/m;
const IMPORTED = /(?:\brequire\(|\bfrom )'(?:node:)?([a-z][\w/]*)'/g;
/** These check the shape of the interface definitions, or tables of East Asian encodings. */
const NOT_BEHAVIOUR = /idlharness|tentative|legacy-mb|owning-type|transferable/;

function canRun(file: string): boolean {
  const code = readFileSync(file, "utf8");
  const names = Array.from(code.matchAll(IMPORTED), ([, name]) => name);
  return (
    !ABOUT_THE_PROGRAM.test(code) && names.every((name) => name === "test" || Object.hasOwn(MODULES, name))
  );
}

export function jobsIn(checkout: string): Job[] {
  const jobs: Job[] = [];
  for (const file of globSync(join(checkout, "test/parallel/test-*.{js,mjs}")).sort()) {
    const group = Object.keys(NODE_GROUPS).find((name) =>
      NODE_GROUPS[name].test(basename(file).slice("test-".length)),
    );
    if (group && canRun(file)) jobs.push({ suite: "node", group, file });
  }
  for (const group of WEB_GROUPS) {
    const files = globSync(join(checkout, "test/fixtures/wpt", group, "**/*.any.js")).sort();
    for (const file of files) if (!NOT_BEHAVIOUR.test(file)) jobs.push({ suite: "web", group, file });
  }
  return jobs;
}
