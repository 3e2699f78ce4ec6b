// The package decodes a malformed escape with the global Buffer.
import "../globals/buffer.ts";

export { default } from "unenv/node/querystring";
