// One of OpenCode's sessions together with its subagents' sessions, and the instances that serve them all.
// Were a subagent to get instances of its own, the model could escape a gate's state by delegating.

import { messageOf } from "../error.ts";
import type { Session } from "../session.ts";
import type { Turn } from "../turn.ts";
import type { Gap, Registrations } from "../types.ts";
import { Calls } from "./calls.ts";
import type { Notices } from "./notices.ts";
import { Prompts } from "./prompts.ts";
import { Transcript } from "./transcript.ts";
import { SharedTurn } from "./turns.ts";

export class Conversation {
  /** The id of the session that is nobody's child. */
  readonly id: string;
  readonly session: Session;
  readonly calls: Calls;
  readonly prompts: Prompts;
  readonly transcript = new Transcript();
  readonly #notices: Notices;
  readonly #turn: SharedTurn;
  /** Lets go of the turn. It is set from `agent_start` until OpenCode is idle. */
  #release: (() => void) | undefined;
  #settling: Promise<void> = Promise.resolve();
  #checked: { registrations: Registrations; gaps: Gap[] } | undefined;

  constructor(id: string, session: Session, notices: Notices) {
    this.id = id;
    this.session = session;
    this.#notices = notices;
    this.#turn = new SharedTurn(session);
    this.calls = new Calls(this.#turn, notices);
    this.prompts = new Prompts(session, this.calls);
  }

  /** Waits for the end of the last run to be announced. It throws if a guard cannot be enforced. */
  async check(): Promise<void> {
    await this.#settling;
    while (this.#checked?.registrations !== this.session.registrations) {
      const { registrations } = this.session;
      const gaps = await this.session.gaps("opencode");
      for (const gap of gaps.filter(({ refused }) => !refused)) this.#tell(gap);
      this.#checked = { registrations, gaps };
    }
    const refusals = this.#checked.gaps.filter(({ refused }) => refused);
    if (refusals.length > 0) throw new Error(refusals.map(({ message }) => message).join("\n"));
  }

  /** Begins a run, unless one is under way. */
  async begin(): Promise<void> {
    if (this.#release) return;
    this.#release = this.#turn.hold();
    await this.#turn.use((turn) => turn.emit("agent_start"));
  }

  /** Ends the run, if there is one. */
  settle(): void {
    const release = this.#release;
    this.#release = undefined;
    const { messages, aborted } = this.transcript.take();
    if (!release) return;
    const end = async (turn: Turn): Promise<void> => {
      await turn.emit("agent_end", { messages: await this.calls.asPiMessages(messages) });
    };
    this.#settling = this.#turn
      .use(end)
      .finally(release)
      .then(async () => void (await this.session.emit("agent_settled", { aborted })))
      .catch((error) =>
        this.#notices.error(`extensions did not hear that the run ended: ${messageOf(error)}`),
      );
  }

  async dispose(): Promise<void> {
    this.settle();
    await this.#settling;
    await this.session.dispose();
  }

  /** Those that are there from the start have been shown by `carrel setup`, and would come at every start. */
  #tell({ extension, message }: Gap): void {
    const text = `is limited in OpenCode: ${message}`;
    if (!this.#checked) this.#notices.log(`\`${extension}\` ${text}`, "info");
    else if (!this.#checked.gaps.some((gap) => gap.extension === extension && gap.message === message))
      this.#notices.warnOnce(extension, text);
  }
}
