// Apart from the URL class, so that `fs` can take a URL without bundling a parser.

import { coded } from "./errors.ts";

export function isUrl(value: unknown): value is URL {
  const url = value as Partial<URL> | null | undefined;
  return typeof url?.href === "string" && typeof url.protocol === "string" && !("path" in url);
}

export function pathOfUrl(url: URL): string {
  if (url.protocol !== "file:")
    throw coded(TypeError, "ERR_INVALID_URL_SCHEME", "The URL must be of scheme file");
  if (url.hostname)
    throw coded(TypeError, "ERR_INVALID_FILE_URL_HOST", 'File URL host must be "localhost" or empty');
  if (/%2f/i.test(url.pathname)) {
    throw coded(
      TypeError,
      "ERR_INVALID_FILE_URL_PATH",
      "File URL path must not include encoded / characters",
    );
  }
  return decodeURIComponent(url.pathname);
}
