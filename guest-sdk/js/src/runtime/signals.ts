// Which call an abort signal stands for. A wait that is given the signal then names that call, so the
// host knows whose time it is.

interface SignalOwner {
  readonly id: number;
  abort(): void;
}

/** Only calls under way are in it. */
const owners = new Map<object, SignalOwner>();

export function ownerOf(signal: object | null | undefined): SignalOwner | undefined {
  return signal ? owners.get(signal) : undefined;
}

export function ownSignal(signal: object, owner: SignalOwner): void {
  owners.set(signal, owner);
}

export function releaseSignals(owner: SignalOwner): void {
  for (const [signal, each] of owners) {
    if (each === owner) owners.delete(signal);
  }
}
