import { missingMembers } from "../support/missing.ts";
import * as web from "../web/streams.ts";

const { streamOf: _, ...classes } = web;

export default {
  ...classes,
  ...missingMembers("", "CompressionStream DecompressionStream", "use node:zlib"),
};
