// Calls of the extensions' `provider` hook, and the messages that come back during each.

import type { Fields, Offer } from "../../types.ts";
import type { Link } from "../link.ts";
import { fieldsOf, textOf } from "./checks.ts";

type Reply = (message: Fields) => unknown;

export class Hooks {
  readonly #link: Link;
  readonly #running = new Map<string, { extension: string; reply: Reply | undefined }>();
  #lastRequest = 0;

  constructor(link: Link) {
    this.#link = link;
  }

  get canCall(): boolean {
    return this.#link.binding?.running !== undefined;
  }

  async call(
    { extension, name }: Offer,
    fields: Fields,
    signal?: AbortSignal,
    reply?: Reply,
  ): Promise<unknown> {
    const session = this.#link.binding?.running;
    if (!session)
      throw this.#link.failure ?? new Error(`\`${extension}\`, which serves \`${name}\`, has not started`);
    const request = String(++this.#lastRequest);
    this.#running.set(request, { extension, reply });
    try {
      const answer = await session.runProvider(extension, { ...fields, request, name }, { signal });
      const { value, error } = fieldsOf(answer, "a provider's answer");
      if (error !== undefined) throw new Error(textOf(error, "a provider's `error`"));
      return value;
    } finally {
      this.#running.delete(request);
    }
  }

  async hear(extension: string, request: string, message: Fields): Promise<unknown> {
    const running = this.#running.get(request);
    if (running?.extension !== extension || !running.reply) throw new Error("that request has ended");
    return (await running.reply(message)) ?? null;
  }
}
