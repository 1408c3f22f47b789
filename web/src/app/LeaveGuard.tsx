import { useEffect } from "react";
import { useBlocker, type BlockerFunction } from "react-router";
import { discardQuestion, useAsk } from "@/components/Question";
import { hasUnsaved } from "@/lib/unsaved";

const losesEdits: BlockerFunction = ({ currentLocation: from, nextLocation: to }) =>
  from.pathname + from.search !== to.pathname + to.search && hasUnsaved(from.pathname === to.pathname);

function beforeUnload(event: BeforeUnloadEvent) {
  if (hasUnsaved()) event.preventDefault();
}

/** Asks before unsaved edits are left behind. The router takes one blocker, so this one speaks for all forms. */
export function LeaveGuard() {
  const ask = useAsk();
  const blocker = useBlocker(losesEdits);
  useEffect(() => {
    if (blocker.state === "blocked") void ask(discardQuestion).then((yes) => (yes ? blocker.proceed() : blocker.reset()));
  }, [ask, blocker]);
  useEffect(() => {
    addEventListener("beforeunload", beforeUnload);
    return () => removeEventListener("beforeunload", beforeUnload);
  }, []);
  return null;
}
