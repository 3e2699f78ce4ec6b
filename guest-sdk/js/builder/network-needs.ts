// The servers, sockets and hosts that a source appears to need, beyond those of its `fetch` calls.

type Need = [grant: string, reason: string];

const importOf = (modules: string): RegExp =>
  new RegExp(`(?:\\bfrom|\\b(?:_*require|import)\\s*\\()\\s*["'](?:node:)?(?:${modules})["']`);

/** Packages that make requests for their caller. */
const CLIENTS = "undici|ws|axios|got|ky|node-fetch|@modelcontextprotocol/(?:client|sdk/client)[\\w./]*";
const REQUEST = /\bnew WebSocket\b|\bhttps?\.(?:get|request)(?=\()/;

/** Packages whose `listen` starts a server. */
const SERVERS = "http|net|express|fastify|koa";
/** The first argument, or the `port` or `path` in it. */
const FIRST_ARGUMENT = /\(\s*(?:\{[^}]*?\b(?=port\b|path\b)(?:port\s*:\s*)?)?([^,)}]*)/.source;
const LISTEN = new RegExp(`\\.listen${FIRST_ARGUMENT}`, "g");
const CONNECT = new RegExp(`\\b(?:(?:net|tls)\\d*\\.connect|createConnection)${FIRST_ARGUMENT}`, "g");
const LIKE_A_PATH = /path|sock|pipe|endpoint/i;

const LOCAL_URL = /["'`](?:http|ws):\/\/((?:localhost|127\.0\.0\.1|\[::1\]):\d{2,5})(?=[/"'`])/g;
/** `carrel add` looks at what such a variable holds, even if the source reads it through a helper. */
const ADDRESS_VARIABLE = /["'`]([A-Z][A-Z\d_]*_(?:URL|URI|ENDPOINT|HOST|BASE))["'`]/g;

const UNIX: Need = ["net.unix", "the source has a Unix socket, whose path is only known when it runs"];

function* servers(code: string): Generator<Need> {
  if (!importOf(SERVERS).test(code)) return;
  for (const [, argument] of code.matchAll(LISTEN)) {
    const port = argument.trim();
    if (/^\d{1,5}$/.test(port) && Number(port) < 65536) yield [`net.listen=${port}`, "the source has listen"];
    else if (LIKE_A_PATH.test(port)) yield UNIX;
    else if (/port|candidate/i.test(port)) {
      yield ["net.listen", "the source has listen, with a port that is only known when it runs"];
    }
  }
}

function* connections(code: string): Generator<Need> {
  if (!importOf("net|tls").test(code)) return;
  for (const { 1: argument, index } of code.matchAll(CONNECT)) {
    const port = /^\d{2,5}$/.exec(argument.trim())?.[0];
    const call = code.slice(index, code.indexOf(")", index));
    const host = /["']([a-z\d][a-z\d.-]*)["']/.exec(call)?.[1];
    if (LIKE_A_PATH.test(argument)) yield UNIX;
    else if (host && port && Number(port) < 65536)
      yield [`net.tcp=${host}:${port}`, "the source connects there"];
    else yield ["net.tcp", "the source connects to a host that is only known when it runs"];
  }
}

export function* networkNeeds(code: string): Generator<Need> {
  const listening = [...servers(code)];
  const isAnyPort = listening.some(([grant]) => grant === "net.listen");
  yield* listening.filter(([grant]) => !isAnyPort || !grant.startsWith("net.listen="));
  yield* connections(code);

  const client =
    REQUEST.exec(code)?.[0] ??
    importOf(CLIENTS)
      .exec(code)?.[0]
      .replace(/^[^"']*/, "");
  if (client) yield ["net", `the source has ${client}, with a name that is only known when it runs`];
  if (!client && !/\bfetch\(/.test(code)) return;
  // A server's own address needs no grant.
  const ownPorts = listening.map(([grant]) => `:${grant.split("=")[1]}`);
  for (const [, address] of code.matchAll(LOCAL_URL)) {
    if (!ownPorts.some((port) => address.endsWith(port)))
      yield [`net=${address}`, "the source has that address"];
  }
  if (!/\bprocess\.env\[[^"']/.test(code)) return;
  for (const [, name] of code.matchAll(ADDRESS_VARIABLE)) yield [`env=${name}`, "the source has that name"];
}
