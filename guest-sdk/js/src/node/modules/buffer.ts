import { MOST_BYTES, shownBytes } from "../buffer/methods.ts";
import { Buffer } from "../support/buffer.ts";
import { decodeLatin1, decodeUtf8Strictly, viewOf } from "../support/bytes.ts";
import { requireLimit } from "../support/emitter.ts";
import { invalidType } from "../support/errors.ts";
import { missingMembers } from "../support/missing.ts";
import { Blob, File } from "../web/blob.ts";

const constants = { MAX_LENGTH: MOST_BYTES, MAX_STRING_LENGTH: 2 ** 30 - 1 };

function bytesOf(input: unknown): Uint8Array {
  const bytes = viewOf(input);
  if (!bytes) throw invalidType("input", "an instance of ArrayBuffer, Buffer, or TypedArray", input);
  return bytes;
}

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
  get INSPECT_MAX_BYTES(): number {
    return shownBytes.most;
  },
  set INSPECT_MAX_BYTES(most: number) {
    shownBytes.most = requireLimit("INSPECT_MAX_BYTES", most);
  },
  isUtf8: (input: unknown): boolean => decodeUtf8Strictly(bytesOf(input)) !== undefined,
  isAscii: (input: unknown): boolean => !/[\x80-\xff]/.test(decodeLatin1(bytesOf(input))),
  ...missingMembers("buffer", "transcode resolveObjectURL"),
};
