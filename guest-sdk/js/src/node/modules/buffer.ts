import { Buffer, toBytes } from "../support/buffer.ts";
import { decodeUtf8Strictly } from "../support/bytes.ts";
import { missingMembers } from "../support/missing.ts";
import { Blob, File } from "../web/blob.ts";

/** The engine's own bounds. The instance's memory runs out well before either. */
const constants = { MAX_LENGTH: 2 ** 31 - 1, MAX_STRING_LENGTH: 2 ** 30 - 1 };

export default {
  Buffer,
  SlowBuffer: function SlowBuffer(size: number): Buffer {
    return Buffer.alloc(size);
  },
  Blob,
  File,
  atob,
  btoa,
  constants,
  kMaxLength: constants.MAX_LENGTH,
  kStringMaxLength: constants.MAX_STRING_LENGTH,
  INSPECT_MAX_BYTES: 50,
  isUtf8: (bytes: unknown): boolean => decodeUtf8Strictly(toBytes(bytes)) !== undefined,
  isAscii: (bytes: unknown): boolean => toBytes(bytes).every((byte) => byte < 0x80),
  ...missingMembers("buffer", "transcode resolveObjectURL"),
};
