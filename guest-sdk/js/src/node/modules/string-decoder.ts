import { StringDecoder as Portable } from "string_decoder/lib/string_decoder.js";
import { Buffer, toBytes } from "../support/buffer.ts";

const { write } = Portable.prototype;

// The package takes only Buffers, where Node takes any bytes or a string.
Portable.prototype.write = function (data) {
  if (typeof data === "string") return data;
  const { buffer, byteOffset, length } = toBytes(data, undefined, "buf");
  return write.call(this, Buffer.from(buffer, byteOffset, length));
};

export default { StringDecoder: Portable };
