// These packages copy Node's own modules, and ship no types of their own.

declare module "buffer/index.js" {
  export { Buffer } from "node:buffer";
}

declare module "path-browserify" {
  const path: typeof import("node:path").posix;
  export default path;
}

declare module "readable-stream/lib/stream.js" {
  import stream from "node:stream";
  export default stream;
}

declare module "core-js-pure/web/url.js" {
  export { URL as default } from "node:url";
}

declare module "core-js-pure/web/url-search-params.js" {
  export { URLSearchParams as default } from "node:url";
}

declare module "unenv/node/querystring" {
  export { default } from "node:querystring";
}

declare module "unenv/node/url" {
  export { default } from "node:url";
}

declare module "unenv/node/internal/http/constants" {
  export { STATUS_CODES } from "node:http";
}

declare module "unenv/node/punycode" {
  export { default } from "node:punycode";
}

declare module "unenv/node/internal/zlib/constants" {
  import { constants } from "node:zlib";
  export = constants;
}
