// The package takes the classes from the globals.
import "../globals/url.ts";
import portable from "unenv/node/url";
import { invalidType } from "../support/errors.ts";
import { isUrl, pathOfUrl } from "../support/file-url.ts";
import { refuseOptions } from "../support/missing.ts";
import { URL } from "../web/url.ts";
import path from "./path.ts";

/** What `import.meta.url` looks like. Many extensions convert it as they load, and parsing is slow. */
const PLAIN_FILE_URL = /^file:\/\/((?:\/\.?[\w@-][\w@.-]*)+)$/;

function refuseWindows(what: string, options?: { windows?: boolean }): void {
  if (options?.windows) refuseOptions(what, options, ["windows"]);
}

function fileURLToPath(url: string | URL, options?: object): string {
  refuseWindows("url.fileURLToPath", options);
  if (typeof url === "string") return PLAIN_FILE_URL.exec(url)?.[1] ?? pathOfUrl(new URL(url));
  if (!isUrl(url)) throw invalidType("path", "of type string or an instance of URL", url);
  return pathOfUrl(url);
}

function pathToFileURL(file: string, options?: object): URL {
  refuseWindows("url.pathToFileURL", options);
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
    ...url,
    protocol,
    hostname: url.hostname?.replace(/^\[|\]$/g, ""),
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

export default {
  ...portable,
  // The package's own take paths and ports otherwise than Node's do, and leave a domain's case alone.
  fileURLToPath,
  pathToFileURL,
  urlToHttpOptions,
  domainToASCII: (domain: string): string => URL.parse(`http://${domain}`)?.hostname ?? "",
};
