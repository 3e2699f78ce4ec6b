// What the Node layer consists of. docs/node-apis.md says the same to authors.

/** Each supported module, as its file in `modules/`, with `#export` unless that is the default. */
export const MODULES: Record<string, string> = {
  assert: "assert",
  "assert/strict": "assert#strict",
  async_hooks: "async-hooks",
  buffer: "buffer",
  child_process: "child-process",
  console: "console",
  constants: "constants",
  crypto: "crypto",
  diagnostics_channel: "diagnostics-channel",
  dns: "dns",
  "dns/promises": "dns#promises",
  events: "events",
  fs: "fs",
  "fs/promises": "fs#promises",
  http: "http",
  https: "http#https",
  module: "module",
  net: "net",
  os: "os",
  path: "path",
  "path/posix": "path",
  "path/win32": "path#win32",
  perf_hooks: "performance-hooks",
  process: "process",
  punycode: "punycode",
  querystring: "querystring",
  readline: "readline",
  "readline/promises": "readline#promises",
  sea: "sea",
  stream: "stream",
  "stream/consumers": "stream#consumers",
  "stream/promises": "stream#promises",
  "stream/web": "stream-web",
  string_decoder: "string-decoder",
  sys: "util",
  timers: "timers",
  "timers/promises": "timers#promises",
  tls: "tls",
  tty: "fragments#tty",
  // Not a part of Node, but its place must be taken whatever is installed.
  undici: "undici",
  url: "url",
  util: "util",
  "util/types": "util#types",
  v8: "v8",
  vm: "vm",
  worker_threads: "worker-threads",
  zlib: "zlib",
};

export const NO_THREADS = "an extension has one thread and no workers";
export const NO_LINKS = "an extension cannot make links, which could lead the agent outside its grants";
export const NO_ENGINE = "an extension runs on QuickJS, not on V8";

/** Modules that load, and whose every member fails when used, with the reason if there is one. */
export const MISSING_MODULES: Record<string, string | undefined> = {
  cluster: NO_THREADS,
  dgram: "an extension has no UDP",
  domain: undefined,
  http2: "requests and servers speak HTTP/1.1; use fetch or http",
  inspector: NO_ENGINE,
  "inspector/promises": NO_ENGINE,
  repl: undefined,
  sqlite: "SQLite is native code",
  trace_events: NO_ENGINE,
  wasi: undefined,
};

/** Without `node:`, these name npm packages. */
export const PREFIXED_ONLY: string[] = ["sqlite"];

export interface Part {
  file: string;
  /** The part is bundled if the source has one of these words... */
  words: RegExp;
  /** ...and, if given, names one of these modules. */
  modules?: string[];
}

/** Globals and heavy members, each of which installs itself when imported. */
export const PARTS: Part[] = [
  { file: "globals/buffer", words: /\bBuffer\b/ },
  { file: "globals/console", words: /\bconsole\b/ },
  { file: "globals/structured-clone", words: /\bstructuredClone\b/ },
  { file: "globals/url", words: /\bURL(SearchParams)?\b/ },
  { file: "globals/crypto", words: /\bcrypto\b/ },
  { file: "globals/streams", words: /\b((Readable|Writable|Transform|Text..coder)Stream|toWeb)\b/ },
  { file: "globals/fetch", words: /\b(fetch|Headers|Request|Response|FormData|Blob|new File)\b/ },
  { file: "globals/web-socket", words: /\bWebSocket\b/ },
  {
    file: "globals/local-time",
    words: /\bDate\b(?!\.now)|\.([gs]et(FullYear|Month|Date|Day|Hours|Minutes|Timezone)|to(Date|Time)String)/,
  },
  { file: "globals/intl", words: /\bIntl\b/ },
  { file: "globals/locale-compare", words: /\blocaleCompare\b/ },
  { file: "globals/locale-strings", words: /\btoLocale(Date|Time)?String\b/ },
  { file: "crypto/subtle", words: /\bsubtle\b/ },
  { file: "crypto/ciphers", words: /\b(create(C|Dec)ipheriv|getCiphers)\b/, modules: ["crypto"] },
  { file: "fs/streams", words: /\b(create)?(Read|Write)Stream\b/, modules: ["fs", "fs/promises"] },
  { file: "fs/glob", words: /\bglob(Sync)?\b/, modules: ["fs", "fs/promises"] },
  { file: "path/patterns", words: /\bmatchesGlob\b/ },
  { file: "util/parse-args", words: /\bparseArgs\b/, modules: ["util"] },
  { file: "util/parse-env", words: /\b(parseEnv|loadEnvFile)\b/ },
  { file: "util/mime", words: /\bMIME(Type|Params)\b/, modules: ["util"] },
  { file: "util/proxies", words: /\bisProxy\b/, modules: ["util", "util/types"] },
  { file: "globals/atomics", words: /\bAtomics\b/ },
  { file: "globals/web-assembly", words: /\bWebAssembly\b/ },
  { file: "globals/navigator", words: /\bnavigator\b/ },
  { file: "globals/messages", words: /\b(Message(Channel|Port|Event)|CloseEvent|BroadcastChannel)\b/ },
  { file: "globals/performance", words: /\bPerformance(Observer|Entry|Mark|Measure)\b/ },
  { file: "globals/compression", words: /\b(Dec|C)ompressionStream\b/ },
  { file: "crypto/streams", words: /\bpipe(line)?\b/, modules: ["crypto"] },
  { file: "fs/lines", words: /\breadLines\b/, modules: ["fs", "fs/promises"] },
];
