import { unsupported } from "../runtime/unsupported.ts";

/** Methods of `owner` that Pi has and Carrel does not. Each throws an error that names it. */
export function refuse<Name extends string>(
  owner: string,
  reason: string,
  names: Name[],
): Record<Name, () => never> {
  const method = (name: Name) => (): never => {
    throw unsupported(`${owner}.${name}`, reason);
  };
  return Object.fromEntries(names.map((name) => [name, method(name)])) as Record<Name, () => never>;
}
