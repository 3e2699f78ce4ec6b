// Sends each message and long string of a session to the server once. Later payloads refer to it.

import { randomBytes } from "node:crypto";
import type { Connection } from "../connection.ts";
import { CarrelError } from "../error.ts";
import type { EmitOptions, Outcome } from "../types.ts";
import { isPart, type Member, type Part } from "./part.ts";
import { fitsInAMessage, jsonOf, LONGEST_DEFINITION, Reader, TooLarge } from "./reader.ts";
import { expand } from "./result.ts";

/** Payloads stay this long after the next of their kind, so that a message waits for the next context. */
const RECENT_PAYLOADS = 256;
const RECENT_SIZE = 32 * 1024 * 1024;
/** Definitions go in messages of about this many characters, so that neither side holds them all twice. */
const BATCH_LENGTH = 1024 * 1024;
/** A string that fits in no message goes in pieces of this many characters, which fit however they are escaped. */
const PIECE_LENGTH = 8 * 1024 * 1024;

export class Sharing {
  readonly marker = `${randomBytes(9).toString("base64url")}:`;
  readonly #connection: Connection;
  readonly #session: string;
  readonly #reader = new Reader(this.marker);
  /** The last value for each purpose, such as an event. */
  readonly #latest = new Map<string, Member>();
  #recent: { member: Member; size: number }[] = [];
  #recentSize = 0;
  /** What the server keeps. */
  #size = 0;
  #definitions = "";
  #released: number[] = [];

  constructor(connection: Connection, session: string) {
    this.#connection = connection;
    this.#session = session;
  }

  /** Within the turn with this id, if there is one. */
  async emit(
    turn: string | undefined,
    event: string,
    payload: object,
    options?: EmitOptions,
  ): Promise<Outcome> {
    const member = this.#send(event, payload);
    const address = JSON.stringify({ session: this.#session, turn, event });
    const params = `${address.slice(0, -1)},"payload":${jsonOf(member)}}`;
    const outcome = await this.#connection.request(
      turn ? "turn/emit" : "session/emit",
      params,
      options?.signal,
    );
    const original = options?.reusePayload ? payload : undefined;
    outcome.result = expand(outcome.result, { marker: this.marker, member, original });
    return outcome;
  }

  /** Stands for `value` in an answer. It is sent as that is written, so that nothing comes between. */
  answer(purpose: string, value: unknown): object {
    return { toJSON: () => JSON.parse(jsonOf(this.#send(`answer ${purpose}`, value))) };
  }

  /** Has the server forget everything. */
  clear(): void {
    for (const member of this.#latest.values()) this.#drop(member);
    for (const { member } of this.#recent) this.#drop(member);
    this.#latest.clear();
    this.#recent = [];
    this.#recentSize = 0;
    this.#flush();
  }

  #send(purpose: string, value: unknown): Member {
    const member = this.#read(purpose, value);
    const before = this.#size;
    this.#hold(member);
    if (this.#size > before && !(member as Part).isGrowing) this.#keepAWhile(member, this.#size - before);
    this.#drop(this.#latest.get(purpose));
    this.#latest.set(purpose, member);
    this.#flush();
    return member;
  }

  #read(purpose: string, value: unknown): Member {
    const { largestShared } = this.#connection;
    try {
      return this.#reader.read(value, this.#latest.get(purpose), largestShared - this.#size);
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
    }
    if (this.#size === 0) {
      const limit = `the \`shared-size\` limit is ${largestShared} bytes`;
      const remedy = "compact the session, or raise `limits.shared-size`";
      throw new CarrelError("full", `the session is too large: ${limit}; ${remedy}`);
    }
    // What is kept may be from before a compaction.
    this.clear();
    return this.#read(purpose, value);
  }

  #keepAWhile(member: Member, size: number): void {
    this.#hold(member);
    this.#recent.push({ member, size });
    this.#recentSize += size;
    while (this.#recent.length > RECENT_PAYLOADS || this.#recentSize > RECENT_SIZE) {
      const [oldest] = this.#recent.splice(0, 1);
      this.#recentSize -= oldest.size;
      this.#drop(oldest.member);
    }
  }

  #hold(member: Member): void {
    if (!isPart(member) || member.holders++ > 0) return;
    for (const each of member.members) this.#hold(each);
    this.#size += member.size;
    if (member.text !== undefined) this.#defineString(member, member.text);
    else if (member.name) this.#define(member.name, member.definition);
  }

  #drop(member: Member | undefined): void {
    if (!isPart(member) || --member.holders > 0) return;
    for (const each of member.members) this.#drop(each);
    if (!member.name) return;
    this.#size -= member.size;
    this.#reader.forget(member);
    this.#released.push(member.name);
  }

  #defineString(part: Part, text: string): void {
    let start = part.start?.name;
    let offset = part.start?.text?.length ?? 0;
    part.start = undefined;
    const whole = text.length - offset < LONGEST_DEFINITION && JSON.stringify(text.slice(offset));
    if (whole && fitsInAMessage(whole)) {
      this.#define(part.name, whole, start);
      return;
    }
    for (let piece = 0; offset < text.length; offset += PIECE_LENGTH) {
      if (piece) this.#released.push(piece);
      piece = offset + PIECE_LENGTH >= text.length ? part.name : this.#reader.newName();
      this.#define(piece, JSON.stringify(text.slice(offset, offset + PIECE_LENGTH)), start);
      start = piece;
    }
  }

  #define(name: number, json: string, start?: number): void {
    this.#definitions += `,{"name":${name},"value":${json}${start ? `,"extends":${start}` : ""}}`;
    if (this.#definitions.length > BATCH_LENGTH) this.#flush();
  }

  #flush(): void {
    if (this.#definitions === "" && this.#released.length === 0) return;
    const lists = `"define":[${this.#definitions.slice(1)}],"release":[${this.#released}]`;
    this.#definitions = "";
    this.#released = [];
    this.#connection.notifyAhead("session/share", `{"session":${JSON.stringify(this.#session)},${lists}}`);
  }
}
