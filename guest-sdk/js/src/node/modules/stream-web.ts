import { missingMembers, NOT_NAMED } from "../support/missing.ts";
import * as web from "../web/streams.ts";

const { streamOf: _, ...classes } = web;

export default {
  ...classes,
  ...missingMembers("", "CompressionStream DecompressionStream", NOT_NAMED),
};
