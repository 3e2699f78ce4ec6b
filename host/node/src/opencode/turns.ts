// A session has one turn at a time, but OpenCode runs calls side by side, and a subagent in the
// background may outlast its parent's run. So they share a turn, which ends when the last lets go.

import type { Session } from "../session.ts";
import type { Turn } from "../turn.ts";

export class SharedTurn {
  readonly session: Session;
  #begun: Promise<Turn> | undefined;
  #turn: Turn | undefined;
  #holders = 0;

  constructor(session: Session) {
    this.session = session;
  }

  /** Keeps the turn from ending until the function that it returns is called, which must be once. */
  hold(): () => void {
    this.#holders++;
    return () => {
      if (--this.#holders > 0) return;
      this.#turn?.end();
      this.#turn = undefined;
      this.#begun = undefined;
    };
  }

  async use<Result>(work: (turn: Turn) => Promise<Result>): Promise<Result> {
    const release = this.hold();
    try {
      this.#begun ??= this.session.turn();
      this.#turn = await this.#begun;
      return await work(this.#turn);
    } finally {
      release();
    }
  }
}
