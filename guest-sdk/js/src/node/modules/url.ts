import { invalidType, requireString } from "../support/errors.ts";
import { isUrl, pathOfUrl } from "../support/file-url.ts";
import { missingMembers } from "../support/missing.ts";
import { URL, URLSearchParams } from "../web/url.ts";
import path from "./path.ts";
import querystring from "./querystring.ts";

/** What `import.meta.url` looks like. Many extensions convert it as they load, and parsing is slow. */
const PLAIN_FILE_URL = /^file:\/\/((?:\/\.?[\w@-][\w@.-]*)+)$/;

function fileURLToPath(url: string | URL): string {
  if (typeof url === "string") return PLAIN_FILE_URL.exec(url)?.[1] ?? pathOfUrl(new URL(url));
  if (!isUrl(url)) throw invalidType("path", "of type string or an instance of URL", url);
  return pathOfUrl(url);
}

function pathToFileURL(file: string): URL {
  const absolute = path.resolve(file).replace(/(?<!\/)$/, file.endsWith("/") ? "/" : "");
  const escaped = absolute.replace(
    /[%\\\n\r\t ?#[\]^|~]/g,
    (unit) => `%${unit.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`,
  );
  return new URL(`file://${escaped}`);
}

export function urlToHttpOptions(url: URL): Record<string, unknown> {
  const { protocol, hash, search, pathname, href, port, username, password } = url;
  return {
    protocol,
    hostname: url.hostname.replace(/^\[|\]$/g, ""),
    hash,
    search,
    pathname,
    path: pathname + search,
    href,
    ...(port && { port: Number(port) }),
    ...((username || password) && {
      auth: `${decodeURIComponent(username)}:${decodeURIComponent(password)}`,
    }),
  };
}

type Legacy = Record<
  "protocol" | "auth" | "host" | "port" | "hostname" | "hash" | "search" | "pathname",
  string | null
> & {
  slashes: boolean | null;
  query: string | object | null;
};

const LEGACY = /^([a-z][a-z\d+.-]*:)?(?:(?<=:)(\/\/)(?:([^/?#]*)@)?([^/?#]*))?([^?#]*)(\?[^#]*)?(#.*)?$/is;

/** The old `url.parse`, for well-formed input. */
function parse(text: string, parseQuery = false): Legacy & { path: string | null; href: string } {
  const [, protocol, slashes, auth, authority, pathname, search, hash] =
    LEGACY.exec(requireString("url", text).trim()) ?? [];
  const host = authority?.toLowerCase();
  const parts: Legacy = {
    protocol: protocol?.toLowerCase() ?? null,
    slashes: slashes ? true : null,
    auth: auth ? decodeURIComponent(auth) : null,
    host: host ?? null,
    port: /:(\d+)$/.exec(host ?? "")?.[1] ?? null,
    hostname: host?.replace(/:\d*$/, "").replace(/^\[|\]$/g, "") ?? null,
    hash: hash ?? null,
    search: search ?? null,
    query: parseQuery ? querystring.parse(search?.slice(1)) : (search?.slice(1) ?? null),
    pathname: pathname?.replaceAll(" ", "%20") || (host ? "/" : null),
  };
  return { ...parts, path: (parts.pathname ?? "") + (search ?? "") || null, href: format(parts) };
}

function format(url: URL | string | Partial<Legacy>): string {
  if (typeof url === "string") return parse(url).href;
  if (url instanceof URL) return url.href;
  const prefixed = (prefix: string, part?: string | null): string =>
    !part || part.startsWith(prefix) ? (part ?? "") : prefix + part;
  const protocol = url.protocol?.replace(/:?$/, ":") ?? "";
  const hostname = url.hostname?.includes(":") ? `[${url.hostname}]` : (url.hostname ?? "");
  const host = url.host ?? hostname + (url.port ? `:${url.port}` : "");
  const auth = url.auth ? `${encodeURIComponent(url.auth).replace("%3A", ":")}@` : "";
  const slashes = url.slashes || /^(https?|wss?|ftp|file):$/.test(protocol) ? "//" : "";
  const search = url.search ?? (typeof url.query === "object" ? querystring.stringify(url.query) : "");
  return (
    protocol +
    slashes +
    auth +
    host +
    prefixed(host ? "/" : "", url.pathname) +
    prefixed("?", search) +
    prefixed("#", url.hash)
  );
}

export default {
  URL,
  URLSearchParams,
  fileURLToPath,
  pathToFileURL,
  urlToHttpOptions,
  parse,
  format,
  resolve: (from: string, to: string): string =>
    new URL(to, new URL(from, "relative://")).href.replace(/^relative:\/\//, ""),
  domainToASCII: (domain: string): string => URL.parse(`http://${domain}`)?.hostname ?? "",
  ...missingMembers("url", "Url domainToUnicode"),
};
