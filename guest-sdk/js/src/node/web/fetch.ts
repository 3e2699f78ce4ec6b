import { STATUS_CODES } from "unenv/node/internal/http/constants";
import { codeOf } from "../support/errors.ts";
import { type Exchange, exchange } from "../support/exchange.ts";
import { refuseOptions } from "../support/missing.ts";
import { Agent, getGlobalDispatcher } from "./dispatchers.ts";
import { Request, type RequestInit, Response, STATUSES_WITHOUT_BODY } from "./messages.ts";
import { ReadableStream } from "./streams.ts";

/** A body up to this size is read unasked, so that a response which is ignored frees its request. */
const READ_AHEAD_BYTES = 256 * 1024;
const REDIRECTS = [301, 302, 303, 307, 308];
/** Refusals whose message says what to change, which must not hide in `cause`. */
const REFUSALS = ["EACCES", "EDQUOT", "ESTALE", "ENOTSUP", "ERR_CARREL_UNSUPPORTED"];

/** Frees the request of a larger body that was dropped unread. */
const abandoned = new FinalizationRegistry<() => void>((close) => close());

function failure(summary: string, cause: unknown): TypeError {
  const code = codeOf(cause) ?? "";
  if (!REFUSALS.includes(code)) return new TypeError(summary, { cause });
  return Object.assign(new TypeError(`${summary}: ${code}: ${(cause as Error).message}`, { cause }), {
    code,
  });
}

function bodyOf(answer: Exchange, signal: AbortSignal): ReadableStream<Uint8Array> {
  let cancelled = false;
  const stream = new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        const piece = await answer.read().catch((error) => {
          throw signal.aborted ? signal.reason : failure("terminated", error);
        });
        if (cancelled) return;
        if (piece) controller.enqueue(piece);
        else controller.close();
      },
      cancel() {
        cancelled = true;
        answer.close();
      },
    },
    { highWaterMark: READ_AHEAD_BYTES, size: (piece) => piece.length },
  );
  abandoned.register(stream, answer.close);
  return stream;
}

export async function fetch(input: unknown, init?: RequestInit): Promise<Response> {
  // Ignoring one would send the request another way, or leave its answer unchecked.
  refuseOptions("fetch", { ...init, integrity: init?.integrity || undefined }, ["integrity"]);
  Agent.check(Reflect.get(init ?? {}, "dispatcher") ?? getGlobalDispatcher());
  const request = new Request(input, init);
  const { method, headers, redirect, signal } = request;
  signal.throwIfAborted();
  const url = request.url.replace(/#.*/, "");
  if (!headers.has("accept")) headers.set("accept", "*/*");
  // Some servers refuse a request without one.
  if (!headers.has("user-agent")) headers.set("user-agent", "node");
  if (!headers.has("accept-encoding")) {
    const codings = url.startsWith("https:") ? "br, gzip, deflate" : "gzip, deflate";
    headers.set("accept-encoding", headers.has("range") ? "identity" : codings);
  }

  const outgoing = {
    method,
    url,
    headers: [...headers],
    body: await request.bytes(),
    followRedirects: redirect === "follow",
  };
  const answer = await exchange(outgoing, signal, "decoded").catch((error) => {
    throw signal.aborted ? signal.reason : failure("fetch failed", error);
  });
  const { status } = answer;
  const refused = redirect === "error" && REDIRECTS.includes(status);
  const empty = refused || method === "HEAD" || STATUSES_WITHOUT_BODY.includes(status);
  if (empty) answer.close();
  if (refused) throw failure("fetch failed", new Error("unexpected redirect"));

  // A value that is not Latin-1 is shown as its bytes, as in Node.
  const received = answer.headers.map(([name, value]) => [name, unescape(encodeURIComponent(value))]);
  return Object.assign(new Response(empty ? null : bodyOf(answer, signal), { headers: received }), {
    status,
    // The host gives only the number, so this is the standard phrase and not the server's.
    statusText: STATUS_CODES[status] ?? "",
    type: "basic",
    url: answer.url,
    redirected: answer.url !== url,
  });
}
