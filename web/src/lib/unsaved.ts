import { useEffect, useEffectEvent } from "react";

/** Tells whether leaving would lose what was typed. `samePage` is true if only the address's query changes. */
type Guard = (samePage: boolean) => boolean;

const guards = new Set<Guard>();

/** Has the console ask before a link, the Back button, a reload or signing out loses the edits. */
export function useUnsaved(guard: Guard) {
  const latest = useEffectEvent(guard);
  useEffect(() => {
    const ask: Guard = (samePage) => latest(samePage);
    guards.add(ask);
    return () => void guards.delete(ask);
  }, []);
}

export const hasUnsaved = (samePage = false) => [...guards].some((guard) => guard(samePage));

/** For leaving without a question, because the user has answered it or has deleted what the edits were for. */
export const abandonUnsaved = () => guards.clear();
