export const pick = (object, names) =>
  Object.fromEntries(names.split(" ").map((name) => [name, object[name]]));

/** The error's number is left out, since macOS has its own. */
export const inFull = (error) => pick(error, "name code message syscall path dest");

/** What each function gives, or else the name and code of what it throws. */
export async function outcomes(works, show = (error) => error) {
  const results = [];
  for (const work of works) results.push(await new Promise((resolve) => resolve(work())).catch(show));
  return results;
}

/** The arguments that `start`'s callback is called with. */
export const calledBack = (start) => new Promise((resolve) => start((...args) => resolve(args)));

/** The names of these events as they come, up to the last in the list. */
export function eventsOf(emitter, names) {
  const seen = [];
  const list = names.split(" ");
  for (const name of list) emitter.on(name, (...args) => seen.push(name === "error" ? args[0] : name));
  return new Promise((resolve) => emitter.on(list.at(-1), () => resolve(seen)));
}

/** For each name, what its function gives, or else the name and code of what it throws. */
export async function byName(works, show) {
  const results = await outcomes(Object.values(works), show);
  return Object.fromEntries(Object.keys(works).map((name, index) => [name, results[index]]));
}
