// The socket that a server's `upgrade` event gives. Its listener writes a response's head as text, which
// the host must be given in parts. After a 101 the socket is the connection itself.

import { respond, switchProtocols } from "carrel:extension/servers@1.0.0";
import { callOn, wait } from "../../runtime/index.ts";
import { Channel, type Transport } from "../net/channel.ts";
import { concatenate, decodeLatin1 } from "../support/bytes.ts";

export class Upgrade implements Transport {
  readonly #request: Channel;
  readonly #onError: (error: unknown) => void;
  /** Where all that follows the head goes. */
  readonly #answered = Promise.withResolvers<Channel>();
  /** What has been written, until the head is whole. */
  #head: Uint8Array | undefined = new Uint8Array();

  constructor(request: Channel, onError: (error: unknown) => void) {
    this.#request = request;
    this.#onError = onError;
  }

  async read(): Promise<Uint8Array | null> {
    const channel = await this.#answered.promise;
    // After a refusal there is nothing to read, and the listener ends the socket.
    return channel === this.#request ? null : channel.read();
  }

  write(bytes: Uint8Array): Promise<void> | undefined {
    if (!this.#head) return this.#answered.promise.then((channel) => channel.write(bytes));
    const written = concatenate([this.#head, bytes]);
    const text = decodeLatin1(written);
    const end = text.indexOf("\r\n\r\n");
    this.#head = end < 0 ? written : undefined;
    if (end < 0) return undefined;
    this.#answer(text.slice(0, end)).then(this.#answered.resolve, (error) => {
      this.#answered.resolve(this.#request);
      this.#onError(error);
    });
    this.#answered.promise.then((channel) => channel.write(written.subarray(end + 4)));
    return undefined;
  }

  async finish(): Promise<void> {
    if (this.#head) this.close();
    else await (await this.#answered.promise).finish();
  }

  close(): void {
    if (this.#head) {
      this.#request.close();
      this.#answered.resolve(this.#request);
    }
    this.#answered.promise.then((channel) => {
      if (channel === this.#request) channel.finish();
      channel.close();
    });
  }

  async #answer(head: string): Promise<Channel> {
    const { id, context } = this.#request;
    const [first, ...lines] = head.split("\r\n");
    const [, status = "500", reason = null] = /^HTTP\/1\.[01] (\d{3}) ?(.+)?$/.exec(first) ?? [];
    const headers = lines.map((line): [string, string] => {
      const [name, ...value] = line.split(":");
      return [name, value.join(":").trim()];
    });
    if (status !== "101") {
      callOn(context, respond, id, { status: Number(status), reason, headers });
      return this.#request;
    }
    const channel = new Channel(await wait(switchProtocols, { context }, id, headers), context);
    channel.onError = this.#onError;
    this.#request.close();
    return channel;
  }
}
