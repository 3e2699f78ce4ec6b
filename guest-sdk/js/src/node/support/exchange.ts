// One HTTP exchange through the host, for `fetch` and `http.request`.

import * as http from "carrel:extension/http@1.0.0";
import { callOn, context, HostError, refusePlaceholder, text, wait } from "../../runtime/index.ts";
import { errnoOf } from "./errors.ts";

/** The host works these out from the URL and the body. */
const SET_BY_HOST = ["host", "content-length", "transfer-encoding", "connection"];

export interface Exchange extends Omit<http.Response, "body"> {
  /** The next piece of the body, or null at its end. */
  read(): Promise<Uint8Array | null>;
  /** Gives up the rest of the body, which frees one of the instance's requests. */
  close(): void;
}

function asNetworkError(error: unknown): unknown {
  if (!(error instanceof HostError)) return error;
  return Object.assign(new Error(error.message), { errno: errnoOf(error.code), code: error.code });
}

export async function exchange(
  request: Omit<http.Request, "timeoutMs">,
  signal: AbortSignal,
): Promise<Exchange> {
  const options = { signal, context: context() };
  const headers = request.headers
    .filter(([name]) => !SET_BY_HOST.includes(name.toLowerCase()))
    .map(([name, value]): [string, string] => [name, text(value)]);
  refusePlaceholder([request.url, ...headers.flat()]);
  const { body, ...head } = await wait(http.send, options, { ...request, headers, timeoutMs: null }).catch(
    (error) => {
      throw asNetworkError(error);
    },
  );
  let open = true;

  function finish(): void {
    open = false;
    signal.removeEventListener("abort", close);
  }

  function close(): void {
    if (!open) return;
    finish();
    try {
      callOn(options.context, http.closeBody, body);
    } catch {
      // The host has freed it already.
    }
  }

  async function read(): Promise<Uint8Array | null> {
    try {
      const piece = await wait(http.readBody, options, body);
      if (piece === null) finish();
      return piece;
    } catch (error) {
      close();
      throw asNetworkError(error);
    }
  }

  signal.addEventListener("abort", close);
  return { ...head, read, close };
}
