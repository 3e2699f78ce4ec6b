// Moving more bytes than one call to the host can carry.

import * as files from "carrel:extension/files@1.0.0";
import { call } from "../../runtime/index.ts";

/** The bytes of a call are in memory twice, so a long transfer takes no more than this at a time. */
export const PIECE_BYTES: number = 4 * 1024 * 1024;

let largest: number | undefined;

/** What one call can carry, which the `value-size` limit decides. */
export function largestPiece(): number {
  largest ??= Number(call(files.getPieceSize));
  return largest;
}

export function usualPiece(): number {
  return Math.min(PIECE_BYTES, largestPiece());
}

export function* piecesOf(bytes: Uint8Array, size: number): Generator<Uint8Array> {
  for (let done = 0; done < bytes.length; done += size) yield bytes.subarray(done, done + size);
}

export interface WholeWrite {
  mode: files.WriteMode;
  permissions: number;
  flush: boolean;
}

/** The file changes only once the host has every piece. `path` has been located. */
export function writePieces(path: string, pieces: Iterable<Uint8Array>, how: WholeWrite): void {
  const write = call(files.beginWrite, path, how.mode, how.permissions);
  try {
    for (const piece of pieces) call(files.writeOpen, write, null, piece);
  } catch (error) {
    call(files.close, write);
    throw error;
  }
  call(files.finishWrite, write, how.flush);
}
