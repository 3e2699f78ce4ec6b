// One HTTP exchange through the host, for `fetch`, `http.request` and `WebSocket`.

import * as http from "carrel:extension/http@1.0.0";
import * as web from "carrel:extension/web@1.0.0";
import { callOn, context, HostError, refusePlaceholder, text, wait } from "../../runtime/index.ts";
import { Channel } from "../net/channel.ts";
import { errnoOf } from "./errors.ts";

/** The host works these out from the URL and the body. */
const SET_BY_HOST = ["host", "content-length", "transfer-encoding", "connection"];

/** Why a request cannot be given a way of its own. */
export const HOST_CONNECTS =
  "the host makes the connection, with the session's proxy and NODE_EXTRA_CA_CERTS";

export interface Exchange extends Omit<http.Response, "body"> {
  /** The next piece of the body, or null at its end. */
  read(): Promise<Uint8Array | null>;
  /** Gives up the rest of the body, which frees one of the instance's requests. */
  close(): void;
  /** The connection, if the server agreed to a WebSocket. */
  channel?: Channel;
}

/** Whether the body is wanted as it was sent or decoded, or a WebSocket in its place. */
type Kind = "plain" | "decoded" | "web-socket";

function asNetworkError(error: unknown): unknown {
  if (!(error instanceof HostError)) return error;
  return Object.assign(new Error(error.message), { errno: errnoOf(error.code), code: error.code });
}

export async function exchange(
  request: Omit<http.Request, "timeoutMs">,
  signal: AbortSignal,
  kind: Kind,
): Promise<Exchange> {
  const options = { signal, context: context() };
  const headers = request.headers
    .filter(([name]) => !SET_BY_HOST.includes(name.toLowerCase()))
    .map(([name, value]): [string, string] => [name, text(value)]);
  refusePlaceholder([request.url, ...headers.flat()]);
  const outgoing = { ...request, headers, timeoutMs: null };
  const asking =
    kind === "web-socket"
      ? wait(web.openWebSocket, options, outgoing)
      : wait(kind === "plain" ? http.send : web.fetch, options, outgoing).then((response) => ({
          response,
          socket: null,
        }));
  const { response, socket } = await asking.catch((error) => {
    throw asNetworkError(error);
  });
  const { body, ...head } = response;
  if (socket !== null) {
    return { ...head, read: async () => null, close() {}, channel: new Channel(socket, options.context) };
  }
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
