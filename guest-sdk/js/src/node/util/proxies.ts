// `util.types.isProxy`. The language cannot tell, so each proxy is noted as the extension makes it.

import { provide } from "../support/globals.ts";
import { types } from "./types.ts";

const made = new WeakSet<object>();
const { revocable } = Proxy;

function noted(proxy: object): object {
  made.add(proxy);
  return proxy;
}

Proxy.revocable = (target, handler) => {
  const pair = revocable(target, handler);
  noted(pair.proxy);
  return pair;
};

provide({ Proxy: new Proxy(Proxy, { construct: (Kind, args) => noted(Reflect.construct(Kind, args)) }) });
Object.assign(types, { isProxy: (value: object): boolean => made.has(value) });
