import { provide } from "../support/globals.ts";
import { PerformanceEntry, PerformanceMark, PerformanceMeasure } from "../web/performance.ts";
import { PerformanceObserver } from "../web/performance-observer.ts";

provide({ PerformanceEntry, PerformanceMark, PerformanceMeasure, PerformanceObserver });
