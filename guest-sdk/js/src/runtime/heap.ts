// An instance shares the snapshot's pages until it writes to them. The engine writes to nearly all
// of them when it collects cycles, or outgrows its tables of names and of object shapes. The last
// step of the snapshot puts those moments off.

/** The collector runs whenever the heap has grown by half since it last did. */
const BALLAST_BYTES = 1024 * 1024;
/** The tables never shrink, so they are left with room for this many more entries. */
const SPARE_ENTRIES = 500;

export function leaveHeadroom(): void {
  const ballast = new ArrayBuffer(BALLAST_BYTES);
  // Each makes the engine weigh its heap, and adds a name and, through its prototype, a shape.
  Array.from({ length: SPARE_ENTRIES }, (_, index) => Object.create({ [`spare${index}`]: ballast }));
}
