import "./stream-endings.ts";
import { TransformStream } from "web-streams-polyfill";
import { TextDecoder, TextEncoder } from "./text-codecs.ts";

export * from "web-streams-polyfill";

export class TextDecoderStream extends TransformStream<Uint8Array, string> {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;

  constructor(...args: ConstructorParameters<typeof TextDecoder>) {
    const decoder = new TextDecoder(...args);
    const send = (controller: { enqueue(text: string): void }, text: string): void => {
      if (text) controller.enqueue(text);
    };
    super({
      transform: (bytes, controller) => send(controller, decoder.decode(bytes ?? null, { stream: true })),
      flush: (controller) => send(controller, decoder.decode()),
    });
    this.encoding = decoder.encoding;
    this.fatal = decoder.fatal;
    this.ignoreBOM = decoder.ignoreBOM;
  }
}

export class TextEncoderStream extends TransformStream<string, Uint8Array> {
  readonly encoding: string = "utf-8";

  constructor() {
    const encoder = new TextEncoder();
    /** The first half of a surrogate pair, until the second comes. */
    let held = "";
    super({
      transform(piece, controller) {
        const text = held + piece;
        held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
        if (text.length > held.length) controller.enqueue(encoder.encode(held ? text.slice(0, -1) : text));
      },
      flush(controller) {
        if (held) controller.enqueue(encoder.encode(held));
      },
    });
  }
}
