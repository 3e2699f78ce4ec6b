// Pi draws nothing until its extensions have loaded, and a first build takes a while.

import { shared } from "./shared.ts";

/** A start from the cache is over by then. */
const QUIET_MS = 1000;
const CLEAR_LINE = "\r\x1b[K";

export async function withProgress<Result>(work: Promise<Result>): Promise<Result> {
  if (!process.stderr.isTTY || shared.isDrawing) return work;
  let seconds = 0;
  const timer = setInterval(() => {
    process.stderr.write(
      `${CLEAR_LINE}Carrel is building your extensions; next time is quicker. ${++seconds} s`,
    );
  }, QUIET_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
    if (seconds > 0) process.stderr.write(CLEAR_LINE);
  }
}
