// Text to bytes and back. A loop over bytes is slow in an interpreter, so these chain the engine's
// own functions: URI escapes convert UTF-8, and base64 carries bytes in and out of strings.

const NON_ASCII = /[^\0-\x7f]/;

export function encodeLatin1(text: string): Uint8Array<ArrayBuffer> {
  if (/[^\0-\xff]/.test(text)) return Uint8Array.from(text.split(""), (unit) => unit.charCodeAt(0));
  return Uint8Array.fromBase64(btoa(text));
}

export function decodeLatin1(bytes: Uint8Array): string {
  return atob(bytes.toBase64());
}

export function encodeUtf8(text: string): Uint8Array<ArrayBuffer> {
  const binary = NON_ASCII.test(text) ? unescape(encodeURIComponent(text.toWellFormed())) : text;
  return Uint8Array.fromBase64(btoa(binary));
}

export function utf8Length(text: string): number {
  return NON_ASCII.test(text) ? encodeUtf8(text).length : text.length;
}

/** A whole sequence, or else the longest start of one, which stands for one U+FFFD. */
const SEQUENCE =
  /([\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])[\x80-\xbf]{2})|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf]|(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])[\x80-\xbf]?|[\x80-\xff]/g;

/** The text, or undefined if the bytes are not UTF-8. */
export function decodeUtf8Strictly(bytes: Uint8Array): string | undefined {
  try {
    return decodeLatin1(bytes).replace(/[\x80-\xff]+/g, (run) => decodeURIComponent(escape(run)));
  } catch (error) {
    if (error instanceof URIError) return undefined;
    throw error;
  }
}

export function decodeUtf8(bytes: Uint8Array): string {
  return (
    decodeUtf8Strictly(bytes) ??
    decodeLatin1(bytes).replace(SEQUENCE, (_, whole?: string) =>
      whole ? decodeURIComponent(escape(whole)) : "\ufffd",
    )
  );
}

/** After these first bytes, only a part of the usual range may come second. */
const SECOND_BYTES: Record<number, [least: number, most: number] | undefined> = {
  224: [0xa0, 0xbf],
  237: [0x80, 0x9f],
  240: [0x90, 0xbf],
  244: [0x80, 0x8f],
};

/** How many bytes at the end begin a UTF-8 sequence that is not yet whole. */
export function unfinishedUtf8(bytes: Uint8Array): number {
  for (let count = 1; count <= 3 && count <= bytes.length; count++) {
    const byte = bytes[bytes.length - count] as number;
    if (byte < 0x80 || byte > 0xf4) return 0;
    if (byte < 0xc0) continue;
    const [least, most] = SECOND_BYTES[byte] ?? [0x80, 0xbf];
    const second = count > 1 ? bytes[bytes.length - count + 1] : least;
    const canGoOn = byte >= 0xc2 && second >= least && second <= most;
    return canGoOn && count < (byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2) ? count : 0;
  }
  return 0;
}

/** A plain view of the same memory, or undefined if `value` holds no bytes. */
export function viewOf(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer || value instanceof SharedArrayBuffer
    ? new Uint8Array(value)
    : undefined;
}

export function concatenate(pieces: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}
