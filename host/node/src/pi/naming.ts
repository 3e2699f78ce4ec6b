// Pi owns the name, and renames without asking. So a rename that began in Pi is put to the
// extensions afterwards, and then corrected if they changed it.

import { messageOf } from "../error.ts";
import type { Binding } from "./binding.ts";
import { RENAME } from "./guards.ts";

export class Naming {
  readonly #binding: Binding;
  /** Pi's name as Carrel last saw or wrote it. An event that leaves it so is an echo. */
  #known: string | null = null;
  #renames = 0;

  constructor(binding: Binding) {
    this.#binding = binding;
  }

  /** The name that the epoch starts with. */
  begin(): string | null {
    this.#known = this.#current();
    return this.#known;
  }

  /** For Pi's `session_info_changed`. */
  async heard(): Promise<void> {
    const binding = this.#binding;
    const session = binding.running;
    if (!session || !binding.isActive) return;
    const name = this.#current();
    if (name === this.#known) return;
    this.#known = name;
    this.#renames++;
    try {
      const stopped = await binding.link.recovering.clear(RENAME, undefined);
      if (stopped) throw new Error(stopped);
      await session.rename(name ?? "");
    } catch (error) {
      if (!binding.isActive) return;
      // Carrel still has the old name, which Pi gets back if an extension might have refused the new.
      if (binding.mirror.isGuarded(RENAME))
        binding.link.reports.warn(`the session was not renamed: ${messageOf(error)}`);
      else session.update({ name });
    } finally {
      this.#renames--;
    }
    if (binding.isActive) this.write(session.name);
  }

  /** Gives Pi the name that Carrel has stored, unless a later one of Pi's is being put to the extensions. */
  write(name: string | null): void {
    if (this.#renames > 0) return;
    this.#known = name;
    if (name !== this.#current()) this.#binding.pi.setSessionName(name ?? "");
  }

  #current(): string | null {
    return this.#binding.pi.getSessionName() ?? null;
  }
}
