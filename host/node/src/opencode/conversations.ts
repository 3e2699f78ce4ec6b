// Finds the conversation that one of OpenCode's sessions belongs to, and opens it on first use.

import { messageOf } from "../error.ts";
import { type Extension, notLoaded } from "../extension.ts";
import type { Host } from "../host.ts";
import type { Session, SessionOptions } from "../session.ts";
import type { RegisteredTool } from "../types.ts";
import { agentFor } from "./agent.ts";
import { BUILT_IN_TOOLS, dataOf, type PluginInput, type SessionRecord } from "./api.ts";
import { Conversation } from "./conversation.ts";
import type { Notices } from "./notices.ts";

export class Conversations {
  readonly #host: Host;
  readonly #input: PluginInput;
  readonly #notices: Notices;
  readonly #onTools: (tools: RegisteredTool[]) => void;
  readonly #startedAt = Date.now();
  /** Both are by the id of any of a conversation's sessions. */
  readonly #opening = new Map<string, Promise<Conversation>>();
  readonly #open = new Map<string, Conversation>();

  constructor(host: Host, input: PluginInput, notices: Notices, onTools: (tools: RegisteredTool[]) => void) {
    this.#host = host;
    this.#input = input;
    this.#notices = notices;
    this.#onTools = onTools;
  }

  /** Learns the extensions' tools from instances that never get `session_start`, and so cannot act. */
  async survey(): Promise<void> {
    const { promise, resolve, reject } = Promise.withResolvers<Session>();
    const beforeStart = ({ session }: { session: Session }): Promise<void> => {
      resolve(session);
      return new Promise(() => {});
    };
    this.#host.open({ ...(await this.#options()), agent: { beforeStart } }).catch(reject);
    const session = await promise;
    this.#onTools(session.registrations.tools);
    await session.dispose();
  }

  find(sessionID: string): Conversation | undefined {
    return this.#open.get(sessionID);
  }

  /** If it rejects, nothing may go on in that session. The next call tries again. */
  async enter(sessionID: string): Promise<Conversation> {
    const conversation = await this.#of(sessionID);
    await conversation.check();
    return conversation;
  }

  async forget(sessionID: string): Promise<void> {
    const opening = this.#opening.get(sessionID);
    this.#opening.delete(sessionID);
    const conversation = await opening;
    this.#open.delete(sessionID);
    if (conversation?.id === sessionID) await conversation.dispose();
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#opening.keys()].map((sessionID) => this.forget(sessionID)));
    await this.#host.close();
  }

  #of(sessionID: string): Promise<Conversation> {
    let opening = this.#opening.get(sessionID);
    if (!opening) {
      opening = this.#lookUp(sessionID);
      this.#opening.set(sessionID, opening);
      opening.catch(() => this.#opening.delete(sessionID));
    }
    return opening;
  }

  async #lookUp(id: string): Promise<Conversation> {
    const record = await dataOf(this.#input.client.session.get({ path: { id } }), `the session ${id}`);
    const conversation = await (record.parentID ? this.#of(record.parentID) : this.#start(record));
    this.#open.set(id, conversation);
    return conversation;
  }

  async #start({ id, title, time }: SessionRecord): Promise<Conversation> {
    const abort = (): void => {
      dataOf(this.#input.client.session.abort({ path: { id } }), "an answer to an abort").catch((error) =>
        this.#notices.error(messageOf(error)),
      );
    };
    const session = await this.#host.open({
      ...(await this.#options()),
      info: { id, hasUI: false },
      name: title,
      startReason: time.created < this.#startedAt ? "resume" : "startup",
      agent: {
        ...agentFor(this.#notices),
        abort,
        registrationsChanged: ({ registrations }) => this.#onTools(registrations.tools),
      },
    });
    return new Conversation(id, session, this.#notices);
  }

  async #options(): Promise<SessionOptions> {
    const extensions = await this.#load();
    return { extensions, cwd: this.#input.directory, tools: [...BUILT_IN_TOOLS], toolMap: "opencode" };
  }

  async #load(): Promise<Extension[]> {
    const cwd = this.#input.directory;
    const { extensions, leftOut } = await this.#host.loadConfigured({ cwd, agent: "opencode" });
    for (const { extension, message } of leftOut) this.#notices.report(notLoaded(extension, message));
    for (const { name, warning } of extensions) {
      if (warning) this.#notices.warnOnce(name, `has a warning: ${warning}`);
    }
    return extensions;
  }
}
