import { now } from "../support/clock.ts";
import { outOfRange, requireInteger, requireNumber, requireObject } from "../support/errors.ts";
import { missingModule } from "../support/missing.ts";
import { setInterval, type Timeout } from "../support/timers.ts";
import { PerformanceEntry, PerformanceMark, PerformanceMeasure, performance } from "../web/performance.ts";
import { PerformanceObserver } from "../web/performance-observer.ts";

/** Values are kept to this many digits, as Node's are, which bounds how many different ones there can be. */
const DIGITS = 3;

class Histogram {
  /** How often each value came. */
  protected readonly counts = new Map<number, number>();
  readonly exceeds = 0;

  protected note(value: number): void {
    const rounded = Number(value.toPrecision(DIGITS));
    this.counts.set(rounded, (this.counts.get(rounded) ?? 0) + 1);
  }

  #sum(term: (value: number) => number): number {
    return this.counts.entries().reduce((sum, [value, count]) => sum + term(value) * count, 0);
  }

  get count(): number {
    return this.#sum(() => 1);
  }

  get min(): number {
    return Math.min(2 ** 63, ...this.counts.keys());
  }

  get max(): number {
    return Math.max(0, ...this.counts.keys());
  }

  get mean(): number {
    return this.#sum((value) => value) / this.count;
  }

  get stddev(): number {
    const { mean, count } = this;
    return Math.sqrt(this.#sum((value) => (value - mean) ** 2) / count);
  }

  percentile(percent: number): number {
    if (!(requireNumber("percentile", percent) > 0 && percent <= 100))
      throw outOfRange("percentile", "> 0 && <= 100", percent);
    let wanted = (this.count * percent) / 100;
    for (const [value, count] of [...this.counts].sort(([first], [second]) => first - second)) {
      wanted -= count;
      if (wanted <= 0) return value;
    }
    return 0;
  }

  reset(): void {
    this.counts.clear();
  }
}

class RecordableHistogram extends Histogram {
  record(value: number | bigint): void {
    this.note(typeof value === "bigint" ? Number(value) : requireInteger("val", value, 1));
  }
}

/** The time from one tick of a timer to the next, in nanoseconds. It is this instance's, and not the agent's. */
class IntervalHistogram extends Histogram {
  readonly #resolution: number;
  #timer: Timeout | undefined;

  constructor(resolution: number) {
    super();
    this.#resolution = resolution;
  }

  enable(): boolean {
    if (this.#timer) return false;
    let last = now();
    const tick = (): void => {
      this.note((now() - last) * 1e6);
      last = now();
    };
    this.#timer = setInterval(tick, this.#resolution).unref();
    return true;
  }

  disable(): boolean {
    const timer = this.#timer?.close();
    this.#timer = undefined;
    return timer !== undefined;
  }

  [Symbol.dispose](): void {
    this.disable();
  }
}

function monitorEventLoopDelay(options: { resolution?: number } = {}): IntervalHistogram {
  const { resolution = 10 } = requireObject("options", options);
  return new IntervalHistogram(requireInteger("options.resolution", resolution, 1));
}

export default missingModule("perf_hooks", undefined, {
  performance,
  PerformanceEntry,
  PerformanceMark,
  PerformanceMeasure,
  PerformanceObserver,
  monitorEventLoopDelay,
  createHistogram: (): RecordableHistogram => new RecordableHistogram(),
});
