import { missingMembers, NOT_NAMED } from "../support/missing.ts";
import * as classes from "../web/streams.ts";

export default {
  ...classes,
  ...missingMembers("", "CompressionStream DecompressionStream", NOT_NAMED),
};
