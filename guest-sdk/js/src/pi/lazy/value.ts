// A list or object that is read from the host as it is touched. The extension gets a proxy, whose handler is
// a `Lazy`, and can do with it whatever it can with a plain one.
//
// | State   | Its members                           | Its parent holds it | In an answer, if changed |
// |---------|---------------------------------------|---------------------|--------------------------|
// | Loose   | are read on use, and dropped for room | weakly              |                          |
// | Pinned  | are kept once one has been assigned   | strongly            | one level, and places    |
// | Settled | are in the proxy's target             | strongly            | as any other value       |
//
// A change pins a value and all that it is in. A list settles at its first edit, or when it is scanned, and
// an object at any edit but an assignment or a `delete`. A loose value holds its parent strongly, and the
// others weakly. So there is no cycle, and the engine frees a payload as soon as nothing uses it.

import { Columns, PAGE_BITS, PAGE_MASK } from "./columns.ts";
import {
  type Droppable,
  type Kinds,
  type Members,
  type Outline,
  placeOf,
  readOutline,
  readText,
  type Source,
} from "./source.ts";

/** A list with more items is scanned by columns. The host's outline leaves out the items of such a list. */
const LONGEST_SHORT_LIST = 32;
/** After this many reads a long list is taken to be scanned, and its items are made all at once. */
const READS_BEFORE_SCAN = 32;
/** What each byte of an outline takes once it is parsed. */
const GROWTH = 3;
/** Through a proxy these move each item of a list in turn, which is a hundred times slower. */
const SHIFTING = new Set<unknown>([Array.prototype.splice, Array.prototype.shift, Array.prototype.unshift]);
const NO_READ_TRAPS = { has: undefined, ownKeys: undefined, getOwnPropertyDescriptor: undefined };
const NO_WRITE_TRAPS = {
  set: undefined,
  deleteProperty: undefined,
  defineProperty: undefined,
  preventExtensions: undefined,
  setPrototypeOf: undefined,
};

type Key = string | symbol;

export const lazies = new WeakMap<object, Lazy>();

export class Lazy implements Droppable {
  // A history has one of these for each entry, so a field takes no room until it is set.
  declare readonly source: Source;
  /** The place of the value that it is in, and its key there. A payload has only a place. */
  declare readonly base: string;
  declare readonly key: string | number | undefined;
  /** For an object in a long list, that list's columns. */
  declare shelf: Columns | undefined;
  declare isList: true | undefined;
  /** Whether it, or anything in it, has been edited. */
  declare isChanged: true | undefined;
  declare isSettled: true | undefined;
  declare members: Members | undefined;
  /** The keys whose values are the extension's own. */
  declare assigned: Set<string> | undefined;
  declare pinned: Record<string, object | undefined> | undefined;
  declare private kinds: Kinds;
  declare private ownPlace: string | undefined;
  declare private columns: Columns | undefined;
  declare private texts: Record<string, string | undefined> | undefined;
  declare private children: Record<string, WeakRef<object> | undefined> | undefined;
  declare private self: WeakRef<object> | undefined;
  declare private parent: Lazy | undefined;
  declare private parentValue: object | undefined;
  declare private weakParent: WeakRef<Lazy> | undefined;
  /** How many items of a long list have been read one by one. */
  declare private reads: number;

  constructor(source: Source, base: string, key?: string | number) {
    this.source = source;
    this.base = base;
    this.key = key;
  }

  /** The value that the extension sees. Call it once. */
  proxy(isList: boolean, shelf?: Columns): object {
    if (isList) this.isList = true;
    else if (shelf !== undefined) this.shelf = shelf;
    const value = new Proxy(isList ? [] : {}, this);
    lazies.set(value, this);
    return value;
  }

  /** Adds objects from a long list to `items`, up to `end`. This is the prototype that they share. */
  fill(items: unknown[], end: number): void {
    for (let key = items.length; key < end; key++) {
      const lazy = { __proto__: this, key };
      const value = new Proxy({}, lazy as ProxyHandler<object>);
      lazies.set(value, lazy as unknown as Lazy);
      items[key] = value;
    }
  }

  place(): string {
    return this.ownPlace ?? (this.key === undefined ? this.base : placeOf(this.base, this.key));
  }

  load(): Members {
    if (this.members !== undefined) return this.members;
    const [outline, length] = readOutline(this.place());
    this.source.cache.keep(this, length * GROWTH);
    return this.adopt(outline);
  }

  adopt(outline: Outline): Members {
    const members = outline[0];
    this.members = members;
    this.kinds = outline[1];
    if (this.isList && (members.length as number) > LONGEST_SHORT_LIST) {
      this.columns = new Columns(this.place(), this.source.cache);
      this.reads = 0;
    }
    return members;
  }

  drop(): void {
    // A long list's outline is little more than its length, and is needed for each item.
    if (this.assigned === undefined && this.columns === undefined) this.members = undefined;
    if (this.texts !== undefined) this.texts = undefined;
  }

  /** The letter of a member that the outline left out. */
  kindOf(key: string): string | undefined {
    const kind = (this.kinds as Record<string, string>)[key];
    return kind === "o" || kind === "s" || kind === "l" ? kind : undefined;
  }

  get(target: object, key: Key, receiver: unknown): unknown {
    const { shelf } = this;
    if (shelf !== undefined && this.members === undefined && typeof key === "string") {
      const index = this.key as number;
      const row = index & PAGE_MASK;
      let page = shelf.pages[key]?.[index >> PAGE_BITS];
      // The history's last page may have grown since it was read.
      if (page === undefined || row >= (page[1] as string).length) page = shelf.read(key, index);
      const kind = (page[1] as string)[row];
      if (kind === "v") return page[0][row];
      return kind === "-" ? Reflect.get(target, key, receiver) : this.child(key, kind);
    }
    const members = this.members ?? this.load();
    if (!Object.hasOwn(members, key)) return this.getSettled(target, key, receiver);
    if (this.columns !== undefined && ++this.reads === READS_BEFORE_SCAN && this.hasOnlyObjects()) {
      return Reflect.get(this.settle(target), key);
    }
    return this.member(members, key as string);
  }

  has(target: object, key: Key): boolean {
    return typeof key === "symbol" ? key in target : key in (this.members ?? this.load());
  }

  ownKeys(): Key[] {
    return Reflect.ownKeys(this.load());
  }

  getOwnPropertyDescriptor(_target: object, key: Key): PropertyDescriptor | undefined {
    const descriptor = Reflect.getOwnPropertyDescriptor(this.load(), key);
    if (descriptor !== undefined) descriptor.value = this.member(this.load(), key as string);
    return descriptor;
  }

  set(target: object, key: Key, value: unknown, receiver: object): boolean {
    if (!this.isSettled && typeof key === "string" && key !== "__proto__" && lazies.get(receiver) === this) {
      if (this.holds(key, value)) return true;
      if (!this.isList) return Reflect.set(this.edit(key), key, value);
    }
    const isSame = this.isSettled && Object.hasOwn(target, key) && Object.is(Reflect.get(target, key), value);
    return (
      (isSame && lazies.get(receiver) === this) || Reflect.set(this.handOver(target), key, value, receiver)
    );
  }

  deleteProperty(target: object, key: Key): boolean {
    if (!Object.hasOwn(this.isSettled ? target : this.load(), key)) return true;
    return Reflect.deleteProperty(this.isList ? this.handOver(target) : this.edit(key as string), key);
  }

  defineProperty(target: object, key: Key, descriptor: PropertyDescriptor): boolean {
    return Reflect.defineProperty(this.handOver(target), key, descriptor);
  }

  preventExtensions(target: object): boolean {
    return Reflect.preventExtensions(this.handOver(target));
  }

  setPrototypeOf(target: object, prototype: object | null): boolean {
    return Reflect.setPrototypeOf(this.handOver(target), prototype);
  }

  private getSettled(target: object, key: Key, receiver: unknown): unknown {
    const value = Reflect.get(target, key, receiver);
    if (typeof value !== "function" || this.columns === undefined || !SHIFTING.has(value)) return value;
    return (...args: unknown[]) => Reflect.apply(value, this.handOver(target), args);
  }

  private hasOnlyObjects(): boolean {
    return this.columns !== undefined && (this.kinds as string).replaceAll("o", "") === "";
  }

  /** The value of a member that it has. */
  private member(members: Members, key: string): unknown {
    const stored = members[key];
    if (typeof stored !== "object" || this.assigned?.has(key)) return stored;
    if (stored !== null) return this.child(key, Array.isArray(stored) ? "l" : "o", stored as Members);
    const kind = this.kindOf(key);
    return kind === undefined ? null : this.child(key, kind);
  }

  /** `whole` is its content, if the outline had that. */
  private child(key: string, kind: string, whole?: Members): unknown {
    if (kind === "s") return this.texts?.[key] ?? this.text(key);
    const known = this.children?.[key]?.deref();
    if (known !== undefined) return known;
    this.ownPlace ??= this.place();
    const lazy = new Lazy(this.source, this.ownPlace, this.isList ? +key : key);
    const value = lazy.proxy(kind === "l", this.columns);
    lazy.parent = this;
    lazy.parentValue = this.self?.deref();
    lazy.self = new WeakRef(value);
    if (whole !== undefined) {
      lazy.members = whole;
      lazy.kinds = "";
    }
    this.source.cache.hold(value);
    this.children ??= this.isList ? [] : Object.create(null);
    (this.children as Record<string, WeakRef<object>>)[key] = lazy.self;
    return value;
  }

  private text(key: string): string {
    const text = readText(placeOf(this.place(), key), this.source);
    this.source.cache.keep(this, text.length);
    this.texts ??= Object.create(null) as Record<string, string>;
    this.texts[key] = text;
    return text;
  }

  /** A redactor assigns every text, changed or not. A long one is compared only if it is at hand. */
  private holds(key: string, value: unknown): boolean {
    const members = this.load();
    if (!Object.hasOwn(members, key)) return false;
    if (this.assigned?.has(key) || this.kindOf(key) !== "s")
      return Object.is(this.member(members, key), value);
    return value !== undefined && this.texts?.[key] === value;
  }

  /** Its members, in which the extension is about to assign or delete this one. */
  private edit(key: string): Members {
    const members = this.load();
    this.assigned ??= new Set();
    this.assigned.add(key);
    this.source.edited?.(placeOf(this.place(), key));
    this.markChanged();
    return members;
  }

  /** Moves its members to the target, which is then read in its place. */
  private settle(target: object): object {
    if (this.isSettled) return target;
    const members = this.load();
    const isScanned = this.hasOnlyObjects();
    const keys = Object.keys(isScanned ? (this.children ?? {}) : members);
    const values = keys.map((key) => this.member(members, key));
    if (isScanned) {
      const prototype = new Lazy(this.source, this.place());
      prototype.shelf = this.columns;
      prototype.weakParent = new WeakRef(this);
      prototype.fill(target as unknown[], members.length as number);
    }
    for (const [index, value] of values.entries()) {
      Object.defineProperty(target, keys[index], {
        value,
        writable: true,
        enumerable: true,
        configurable: true,
      });
      const lazy = lazies.get(value as object);
      if (lazy?.parent === this) lazy.pin();
    }
    this.pin();
    this.isSettled = true;
    this.members = undefined;
    this.children = undefined;
    this.pinned = undefined;
    Object.assign(this, NO_READ_TRAPS, { get: this.columns && this.getSettled });
    return target;
  }

  /** Settles it for an edit. From then on the extension works on the target directly. */
  private handOver(target: object): object {
    this.settle(target);
    this.markChanged();
    Object.assign(this, NO_WRITE_TRAPS);
    return target;
  }

  private pin(): void {
    const { parent } = this;
    if (parent === undefined) return;
    parent.pinned ??= Object.create(null) as Record<string, object>;
    parent.pinned[this.key as string] = this.self?.deref();
    parent.pin();
    this.weakParent = new WeakRef(parent);
    this.parent = undefined;
    this.parentValue = undefined;
  }

  private markChanged(): void {
    if (this.isChanged) return;
    this.isChanged = true;
    this.source.edited?.(this.place());
    this.pin();
    this.weakParent?.deref()?.markChanged();
  }
}
