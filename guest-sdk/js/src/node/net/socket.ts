// `net.Socket`.

import * as sockets from "carrel:extension/sockets@1.0.0";
import { context, text, wait } from "../../runtime/index.ts";
import stream from "../modules/stream.ts";
import { adopt, toBytes } from "../support/buffer.ts";
import { coded, requireString } from "../support/errors.ts";
import { locate } from "../support/machine.ts";
import { notAvailable, refuseOptions } from "../support/missing.ts";
import { nextTick, runTask } from "../support/ticks.ts";
import { setTimeout, type Timeout } from "../support/timers.ts";
import { isIP, requirePort } from "./addresses.ts";
import { Channel, isOver, socketError, type Transport } from "./channel.ts";

type Done = (error?: Error | null) => void;

export interface SocketOptions {
  host?: string;
  port?: number | string;
  path?: string;
  timeout?: number;
  allowHalfOpen?: boolean;
  signal?: AbortSignal;
}

export interface AddressInfo {
  address: string;
  family: string;
  port: number;
}

/** The host resolves the name and picks the local end, since it must judge the address. */
const CHOSEN_BY_HOST = ["lookup", "localAddress", "localPort", "blockList", "onread"];

export const ATTACH: unique symbol = Symbol("attach");
/** Where a socket has been told to connect. */
export const TARGET: unique symbol = Symbol("target");
export const TLS: unique symbol = Symbol("tls");

export const addressInfo = ({ ip, port }: sockets.Address): AddressInfo => ({
  address: ip,
  family: `IPv${isIP(ip)}`,
  port,
});

/** Takes `(options)`, `(path)` or `(port, host?)`, and then perhaps more options and a callback. */
export function parseArguments<Options extends SocketOptions>(args: unknown[]): [Options, (() => void)?] {
  const [first, second] = args;
  const isPath = typeof first === "string" && !(Number(first) >= 0);
  const isPort = !isPath && (typeof first === "string" || typeof first === "number");
  const options = Object.assign(
    isPath ? { path: first } : isPort ? { port: first } : {},
    !isPath && typeof second === "string" ? { host: second } : {},
    ...args.filter((arg) => typeof arg === "object"),
  );
  return [options, args.findLast((arg) => typeof arg === "function") as () => void];
}

export class Socket extends stream.Duplex {
  connecting = false;
  bytesRead = 0;
  bytesWritten = 0;
  timeout: number | undefined;
  localAddress: string | undefined;
  localFamily: string | undefined;
  localPort: number | undefined;
  remoteAddress: string | undefined;
  remoteFamily: string | undefined;
  remotePort: number | undefined;
  [TARGET]: { host: string; port: number } | undefined;
  [TLS]: sockets.TlsOptions | null = null;
  #transport: Transport | undefined;
  #timer: Timeout | undefined;
  #wantsData = false;
  #whenConnected: (() => void) | undefined;
  readonly #connecting = new AbortController();

  constructor(options: SocketOptions = {}) {
    super({ allowHalfOpen: Boolean(options.allowHalfOpen), signal: options.signal, emitClose: false });
    refuseOptions("net.Socket", options, ["fd", "handle"]);
  }

  get pending(): boolean {
    return !this.#transport || this.destroyed;
  }

  get readyState(): string {
    if (this.connecting) return "opening";
    if (this.readable) return this.writable ? "open" : "readOnly";
    return this.writable ? "writeOnly" : "closed";
  }

  get bufferSize(): number {
    return this.writableLength;
  }

  address(): Partial<AddressInfo> {
    const { localAddress: address, localFamily: family, localPort: port } = this;
    return address === undefined ? {} : { address, family, port };
  }

  connect(...args: unknown[]): this {
    const [options, callback] = parseArguments(args);
    refuseOptions("net.connect", options, CHOSEN_BY_HOST);
    if (this.destroyed || this.connecting || this.#transport) {
      throw notAvailable("Connecting a socket a second time", "make a new one");
    }
    if (!options.path && options.port === undefined) {
      const message = 'The "options" or "port" or "path" argument must be specified';
      throw coded(TypeError, "ERR_MISSING_ARGS", message);
    }
    const path = options.path ? requireString("options.path", options.path) : undefined;
    if (!path)
      this[TARGET] = { host: text(options.host || "localhost"), port: requirePort("Port", options.port) };
    if (callback) this.once(this[TLS] ? "secureConnect" : "connect", callback);
    if (options.timeout) this.setTimeout(options.timeout);
    this.connecting = true;
    nextTick(() => this.#open(path));
    return this;
  }

  /** As in Node, this tells of a silence, and leaves it to the listener to end the socket. */
  setTimeout(delay: number, callback?: () => void): this {
    this.timeout = delay;
    if (callback && delay > 0) this.once("timeout", callback);
    this.#timer?.close();
    this.#timer = delay > 0 && !this.destroyed ? setTimeout(() => this.emit("timeout"), delay) : undefined;
    return this;
  }

  /** The host sends without delay, and probes an idle connection, whatever is set here. */
  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  /** An instance lives as long as its session, and no longer. */
  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  destroySoon(): void {
    if (this.writableFinished) this.destroy();
    else this.end().once("finish", () => this.destroy());
  }

  [ATTACH](transport: Transport, { local, remote }: Partial<sockets.Connection> = {}): this {
    this.#transport = transport;
    if (transport instanceof Channel) transport.onError = (error) => this.#fail(error, "write");
    if (local && remote) {
      ({ address: this.localAddress, family: this.localFamily, port: this.localPort } = addressInfo(local));
      ({
        address: this.remoteAddress,
        family: this.remoteFamily,
        port: this.remotePort,
      } = addressInfo(remote));
    }
    // Reading begins unasked, so that the other side's end is noticed.
    if (this.#wantsData) this._read();
    else this.read(0);
    return this;
  }

  override _read(): void {
    this.#wantsData = !this.#transport;
    this.#transport?.read().then(
      (piece) => {
        if (this.destroyed) return;
        this.#timer?.refresh();
        this.bytesRead += piece?.length ?? 0;
        runTask(() => {
          this.push(piece && adopt(piece));
          if (!piece) this.read(0);
        });
      },
      (error) => this.#fail(error, "read"),
    );
  }

  override _write(chunk: Buffer, encoding: string, done: Done): void {
    if (this.connecting) {
      this.#whenConnected = () => this._write(chunk, encoding, done);
    } else if (this.#transport) {
      this.#timer?.refresh();
      this.bytesWritten += chunk.length;
      const room = this.#transport.write(toBytes(chunk));
      if (room) room.then(() => runTask(done));
      else done();
    } else {
      done(coded(Error, "ERR_SOCKET_CLOSED", "Socket is closed"));
    }
  }

  override _final(done: Done): void {
    if (this.connecting) this.#whenConnected = () => this._final(done);
    else Promise.resolve(this.#transport?.finish()).then(() => runTask(done));
  }

  override _destroy(error: Error | null, done: Done): void {
    this.connecting = false;
    this.#timer?.close();
    this.#connecting.abort();
    this.#transport?.close();
    done(error);
    nextTick(() => this.emit("close", Boolean(error)));
  }

  #fail(error: unknown, syscall: string): void {
    runTask(() => this.destroy(isOver(error) ? undefined : (socketError(error, syscall) as Error)));
  }

  #open(path: string | undefined): void {
    if (this.destroyed) return;
    const options = { signal: this.#connecting.signal, context: context() };
    const { host, port } = this[TARGET] ?? { host: path as string, port: 0 };
    const opening = path
      ? wait(sockets.connectUnix, options, locate(path))
      : wait(sockets.connect, options, host, port, this[TLS]);
    opening.then(
      (connection) =>
        runTask(() => this.#connected(new Channel(connection.socket, options.context), connection)),
      (error) => {
        runTask(() => this.destroy(socketError(error, "connect", host, port) as Error));
      },
    );
  }

  #connected(channel: Channel, connection: sockets.Connection): void {
    if (this.destroyed) {
      channel.close();
      return;
    }
    this.connecting = false;
    this.#timer?.refresh();
    this[ATTACH](channel, connection);
    if (this[TLS]) Object.assign(this, { authorized: true, alpnProtocol: connection.protocol ?? false });
    this.#whenConnected?.();
    this.emit("connect");
    this.emit("ready");
    if (this[TLS]) this.emit("secureConnect");
  }
}
