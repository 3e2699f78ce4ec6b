// Notices a server that has stopped answering. Nothing else would end a wait for it, since a handler
// may rightly take as long as the user does over its dialog.

const TICK_MS = 1000;
/**
 * A server answers a ping at once, whatever its extensions do. Ticks are counted and not time, so
 * that a laptop's sleep, or a spell in which this process was busy, is not held against it.
 */
const SILENT_TICKS = 10;

interface Watched {
  /** Whether anyone waits for the server. */
  isAwaited(): boolean;
  ping(): void;
  onStuck(seconds: number): void;
}

export class Watchdog {
  readonly #watched: Watched;
  #timer: NodeJS.Timeout | undefined;
  #silentTicks = 0;

  constructor(watched: Watched) {
    this.#watched = watched;
  }

  /** Watches until nobody waits. */
  start(): void {
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
  }

  heard(): void {
    this.#silentTicks = 0;
  }

  #tick(): void {
    if (!this.#watched.isAwaited()) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      this.#silentTicks = 0;
      return;
    }
    this.#silentTicks++;
    if (this.#silentTicks === 2) this.#watched.ping();
    if (this.#silentTicks === 2 + SILENT_TICKS) this.#watched.onStuck((SILENT_TICKS * TICK_MS) / 1000);
  }
}
