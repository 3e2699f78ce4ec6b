// The figures of this instance's own heap.

interface Engine {
  getMemoryUsage(): { mallocSize: number; memoryUsedSize: number };
}

/** Bytes of buffers lie in the one heap too, so nothing is outside it. */
export function memoryUsage(): NodeJS.MemoryUsage {
  const { mallocSize, memoryUsedSize } = (Reflect.get(globalThis, "__cqjs") as Engine).getMemoryUsage();
  const total = Math.max(Number(mallocSize), Number(memoryUsedSize));
  return { rss: total, heapTotal: total, heapUsed: Number(memoryUsedSize), external: 0, arrayBuffers: 0 };
}
