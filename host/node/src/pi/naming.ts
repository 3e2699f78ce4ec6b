// Pi owns the name, and renames without asking. So a rename that began in Pi is put to the
// extensions afterwards, and then corrected if they changed it.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Session } from "../session.ts";

export class Naming {
  readonly #pi: ExtensionAPI;
  /** Pi's name as Carrel last saw or wrote it. An event that leaves it so is an echo. */
  #known: string | null = null;
  #renames = 0;

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
  }

  /** The name that the epoch starts with. */
  begin(): string | null {
    this.#known = this.#current();
    return this.#known;
  }

  /** For Pi's `session_info_changed`. */
  async heard(session: Session): Promise<void> {
    const name = this.#current();
    if (name === this.#known) return;
    this.#known = name;
    this.#renames++;
    try {
      await session.rename(name ?? "");
    } catch {
      // The epoch or the server ended first. Pi's name stands.
      session.update({ name });
      return;
    } finally {
      this.#renames--;
    }
    this.write(session.name);
  }

  /** Gives Pi the name that Carrel has stored, unless a later one of Pi's is being put to the extensions. */
  write(name: string | null): void {
    if (this.#renames > 0) return;
    this.#known = name;
    if (name !== this.#current()) this.#pi.setSessionName(name ?? "");
  }

  #current(): string | null {
    return this.#pi.getSessionName() ?? null;
  }
}
