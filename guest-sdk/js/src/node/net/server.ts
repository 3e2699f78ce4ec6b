// `net.Server`, on which `http.Server` builds.

import * as servers from "carrel:extension/servers@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import { call, callOn, context, isRefusal, reportIgnored, wait } from "../../runtime/index.ts";
import EventEmitter from "../modules/events.ts";
import { coded } from "../support/errors.ts";
import { locate } from "../support/machine.ts";
import { refuseOptions } from "../support/missing.ts";
import { nextTick, runTask } from "../support/ticks.ts";
import { requirePort } from "./addresses.ts";
import { Channel, isOver, socketError } from "./channel.ts";
import { type AddressInfo, ATTACH, addressInfo, parseArguments, Socket } from "./socket.ts";

interface ServerOptions {
  allowHalfOpen?: boolean;
  pauseOnConnect?: boolean;
}

export const PROTOCOL: unique symbol = Symbol("protocol");
export const RECEIVE: unique symbol = Symbol("receive");
export const OPEN_SOCKETS: unique symbol = Symbol("open sockets");

function listenError(error: unknown, address: string, port?: number): unknown {
  const failure = socketError(error, "listen", address, port);
  if (!isRefusal(error, "failed") || error.code !== "EADDRINUSE") return failure;
  const message = `listen EADDRINUSE: address already in use ${address}${port ? `:${port}` : ""}`;
  return Object.assign(failure as Error, { errno: -98, message });
}

export class Server extends EventEmitter {
  maxConnections: number | undefined;
  [PROTOCOL]: servers.Protocol = "bytes";
  readonly [OPEN_SOCKETS] = new Set<Socket>();
  readonly #options: ServerOptions;
  #running: { id: number; context: Context; address: AddressInfo | string } | undefined;
  #isClosing = false;

  constructor(options?: ServerOptions | ((socket: Socket) => void), listener?: (socket: Socket) => void) {
    super();
    this.#options = (typeof options === "object" && options) || {};
    refuseOptions("net.Server", this.#options, ["blockList"]);
    const onConnection = typeof options === "function" ? options : listener;
    if (onConnection) this.on("connection", onConnection);
  }

  get listening(): boolean {
    return this.#running !== undefined;
  }

  address(): AddressInfo | string | null {
    return this.#running?.address ?? null;
  }

  /** The port is had at once, since code reads `address()` on the next line. */
  listen(...args: unknown[]): this {
    const [options, callback] = parseArguments(args);
    refuseOptions("listen", options, ["fd", "handle"]);
    if (this.#running) {
      const message = "Listen method has been called more than once without closing.";
      throw coded(Error, "ERR_SERVER_ALREADY_LISTEN", message);
    }
    const { path, host } = options;
    const port = path ? undefined : requirePort("options.port", options.port ?? 0);
    if (callback) this.once("listening", callback);
    options.signal?.addEventListener("abort", () => this.close(), { once: true });
    let server: servers.Server;
    try {
      server = path
        ? call(servers.listenUnix, locate(String(path)), this[PROTOCOL])
        : call(servers.listen, String(host || "127.0.0.1"), port as number, this[PROTOCOL]);
    } catch (error) {
      nextTick(() => this.emit("error", listenError(error, path ?? host ?? "127.0.0.1", port)));
      return this;
    }
    if (host === "0.0.0.0" || host === "::") {
      reportIgnored(`a server that asks for ${host} gets 127.0.0.1, so other machines cannot reach it`);
    }
    const address = server.address ? addressInfo(server.address) : String(path);
    const running = { id: server.id, context: context(), address };
    this.#running = running;
    this.#isClosing = false;
    nextTick(() => {
      if (this.#running !== running) return;
      this.#acceptAll(running);
      this.emit("listening");
    });
    return this;
  }

  close(callback?: (error?: Error) => void): this {
    const running = this.#running;
    const notRunning = (): Error => coded(Error, "ERR_SERVER_NOT_RUNNING", "Server is not running.");
    if (callback) this.once("close", running ? callback : () => callback(notRunning()));
    this.#running = undefined;
    this.#isClosing = true;
    try {
      if (running) callOn(running.context, servers.stop, running.id);
    } catch {
      // The epoch has ended, and the server with it.
    }
    this.#closeIfDrained();
    return this;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return new Promise((resolve) => this.close(() => resolve()));
  }

  getConnections(callback: (error: null, count: number) => void): this {
    nextTick(callback, null, this[OPEN_SOCKETS].size);
    return this;
  }

  /** An instance lives as long as its session, and no longer. */
  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  [RECEIVE](socket: Socket, channel: Channel, { connection }: servers.Arrival): void {
    if (this.#options.pauseOnConnect) socket.pause();
    this.emit("connection", socket[ATTACH](channel, connection));
  }

  async #acceptAll(running: { id: number; context: Context }): Promise<void> {
    try {
      while (this.#running === running) {
        const arrival = await wait(servers.accept, { context: running.context }, running.id);
        const channel = new Channel(arrival.connection.socket, running.context);
        const isFull = this[OPEN_SOCKETS].size >= (this.maxConnections ?? Number.POSITIVE_INFINITY);
        if (this.#running !== running || isFull) channel.close();
        else runTask(() => this[RECEIVE](this.#newSocket(), channel, arrival));
      }
    } catch (error) {
      if (this.#running !== running || isOver(error)) return;
      runTask(() => this.close().emit("error", socketError(error, "accept")));
    }
  }

  #newSocket(): Socket {
    const socket = Object.assign(new Socket({ allowHalfOpen: this.#options.allowHalfOpen }), {
      server: this,
    });
    this[OPEN_SOCKETS].add(socket);
    return socket.once("close", () => {
      this[OPEN_SOCKETS].delete(socket);
      this.#closeIfDrained();
    });
  }

  #closeIfDrained(): void {
    if (!this.#isClosing || this[OPEN_SOCKETS].size > 0) return;
    this.#isClosing = false;
    nextTick(() => this.emit("close"));
  }
}
