// Work that is on the screen and not yet saved. Leaving the page, and a login that ends, must not throw it away.

const guards = new Set();

/** Until `signal` aborts, `isChanged()` says whether there is such work, and `confirm(discard)` asks about it. */
export function guardWork(isChanged, confirm, signal) {
  const guard = { isChanged, confirm };
  guards.add(guard);
  signal.addEventListener("abort", () => guards.delete(guard));
}

export const unsavedWork = () => [...guards].find((guard) => guard.isChanged());

addEventListener("beforeunload", (event) => unsavedWork() && event.preventDefault());
