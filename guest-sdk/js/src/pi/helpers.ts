// Parts of Pi's packages that `ctx` hands out. They are large, so the builder links each one only
// into extensions that mention it, and it is loaded on first use.

import type * as Pi from "@earendil-works/pi-coding-agent";
import { unsupported } from "../runtime/unsupported.ts";
import type * as Terminal from "./terminal/index.ts";

export interface Helpers {
  theme: { initTheme: typeof Pi.initTheme };
  terminal: typeof Terminal;
  history: Pick<typeof Pi, "buildContextEntries" | "buildSessionContext" | "buildSessionProjection">;
}

type HelperLoaders = { [Name in keyof Helpers]?: () => Helpers[Name] };

let loaders: HelperLoaders = {};

export function provideHelpers(provided: HelperLoaders): void {
  loaders = provided;
}

export function hasHelper(name: keyof Helpers): boolean {
  return name in loaders;
}

export function helper<Name extends keyof Helpers>(name: Name, member: string): Helpers[Name] {
  const load = loaders[name];
  if (!load) throw unsupported(member, "was left out of the build, because the source never spells its name");
  return load() as Helpers[Name];
}
