// `http.Server`. The host keeps the connections, so each request has a socket of its own, which stands
// for the connection for as long as that request lasts.

import { type Arrival, type RequestHead, waitForHangUp } from "carrel:extension/servers@1.0.0";
import { reportError, wait } from "../../runtime/index.ts";
import { type Channel, isOver, type Transport } from "../net/channel.ts";
import { Server as NetServer, OPEN_SOCKETS, PROTOCOL, RECEIVE } from "../net/server.ts";
import { ATTACH, type Socket } from "../net/socket.ts";
import { Buffer } from "../support/buffer.ts";
import { coded, codeOf } from "../support/errors.ts";
import { notAvailable } from "../support/missing.ts";
import { runTask } from "../support/ticks.ts";
import { IncomingMessage, SOURCE } from "./incoming.ts";
import { CHANNEL, IS_WHOLE, ServerResponse } from "./response.ts";
import { Upgrade } from "./upgrade.ts";

type Listener = (request: IncomingMessage, response: ServerResponse) => void;

interface Options {
  IncomingMessage?: typeof IncomingMessage;
  ServerResponse?: typeof ServerResponse;
}

const aborted = (): Error => coded(Error, "ECONNRESET", "aborted");

/** The request and the response do the reading and writing. */
function standIn(socket: Socket): Transport {
  return {
    read: () => new Promise(() => {}),
    write() {
      throw notAvailable("Writing to a request's socket", "write to the response");
    },
    finish: async () => void socket.destroy(),
    close() {},
  };
}

export class Server extends NetServer {
  timeout = 0;
  readonly #classes: Required<Options>;
  readonly #upgraded = new WeakSet<Socket>();

  constructor(options?: Options | Listener, listener?: Listener) {
    super({ allowHalfOpen: true });
    this[PROTOCOL] = "http";
    const given = (typeof options === "object" && options) || {};
    this.#classes = {
      IncomingMessage: given.IncomingMessage ?? IncomingMessage,
      ServerResponse: given.ServerResponse ?? ServerResponse,
    };
    const onRequest = typeof options === "function" ? options : listener;
    if (onRequest) this.on("request", onRequest);
  }

  setTimeout(delay: number, callback?: (socket: Socket) => void): this {
    this.timeout = delay;
    return callback ? this.on("timeout", callback) : this;
  }

  closeAllConnections(): void {
    for (const socket of this[OPEN_SOCKETS]) if (!this.#upgraded.has(socket)) socket.destroy();
  }

  /** The host closes them when the server stops, and none holds up `close`. */
  closeIdleConnections(): void {}

  override [RECEIVE](socket: Socket, channel: Channel, arrival: Arrival): void {
    const request = this.#requestOf(socket, channel, arrival.request as RequestHead);
    // As in Node, a client's trouble is not the server's.
    socket.on("error", () => {});
    const asksUpgrade = request.headers.upgrade && /\bupgrade\b/i.test(String(request.headers.connection));
    if (asksUpgrade && this.listenerCount("upgrade") > 0) {
      this.#upgraded.add(socket);
      socket[ATTACH](new Upgrade(channel, (error) => socket.destroy(error as Error)), arrival.connection);
      this.emit("connection", socket);
      this.emit("upgrade", request, socket, Buffer.alloc(0));
      return;
    }
    const response = new this.#classes.ServerResponse(request);
    response[CHANNEL] = channel;
    this.#tie(socket[ATTACH](standIn(socket), arrival.connection), channel, request, response);
    this.emit("connection", socket);
    this.emit("request", request, response);
  }

  #requestOf(socket: Socket, channel: Channel, head: RequestHead): IncomingMessage {
    const request = new this.#classes.IncomingMessage(socket);
    const hasBody = head.headers.some(([name]) => name === "content-length" || name === "transfer-encoding");
    const read = async (): Promise<Uint8Array | null> => {
      try {
        return hasBody ? await channel.read() : null;
      } catch {
        throw aborted();
      }
    };
    request[SOURCE]({
      headers: head.headers,
      read,
      close: (isComplete) => void (isComplete || socket.destroy()),
      setTimeout: (delay) => void socket.setTimeout(delay),
    });
    const { method, target: url, version: httpVersion } = head;
    return Object.assign(request, { method, url, httpVersion, httpVersionMinor: Number(httpVersion.at(-1)) });
  }

  /** Ends the exchange when both of its halves are done, or the client has left. */
  #tie(socket: Socket, channel: Channel, request: IncomingMessage, response: ServerResponse): void {
    const hangUp = (): void => runTask(() => response[IS_WHOLE] || socket.destroy());
    wait(waitForHangUp, { context: channel.context }, channel.id).then(hangUp, () => {});
    channel.onError = (error) => {
      if (!isOver(error) && codeOf(error) !== "EPIPE") reportError(error);
      hangUp();
    };
    const endIfDone = (): void => {
      if (!response.destroyed || !request.destroyed) return;
      channel.close();
      socket.destroy();
    };
    request.once("close", endIfDone);
    response.once("close", endIfDone).once("finish", () => request.resume());
    socket.once("close", () => {
      // What has been ended is still sent, as it would be from the kernel.
      if (!response.writableEnded) response.destroy();
      request.destroy(aborted());
    });
    socket.setTimeout(this.timeout).on("timeout", () => {
      const heard = [request, response, this].map((each: NodeJS.EventEmitter) =>
        each.emit("timeout", socket),
      );
      if (!heard.includes(true)) socket.destroy();
    });
  }
}
