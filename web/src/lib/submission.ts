import { useRef, useState } from "react";
import { client, isUnanswered, problemOf, useChange } from "./api";
import { uniqueId } from "./id";

interface Flight {
  key: string;
  cancel?: "asked" | "granted" | "denied";
}

/** How long a server that hangs may keep the user in a dialog, in milliseconds. */
const patience = 5000;

/** Dialogs are modal, so the changes that are sent while one waits for its answer are its own. The server ignores the key on a read. */
let current: Flight | undefined;

client.use({
  onRequest({ request }) {
    if (current && !current.cancel && request.method !== "GET") request.headers.set("Cancel-Key", current.key);
  },
});

/** One request at a time, which the server can be asked to drop. */
export function useSubmission<Result>() {
  const change = useChange((request: () => Promise<Result>) => request());
  const flight = useRef<Flight>(undefined);
  const [cancelling, setCancelling] = useState<"asked" | "late" | "unheard">();
  // A request without an answer may have been carried out, so its repeat has its key: to cancel one is to cancel both.
  const unanswered = useRef<Flight>(undefined);
  const [inDoubt, setInDoubt] = useState(false);

  /** Gives nothing if a request is under way already, or if this one is cancelled. `late` says that cancelling was tried. */
  async function send(request: () => Promise<Result>) {
    if (flight.current) return;
    const mine: Flight = (current = flight.current = { key: unanswered.current?.key ?? uniqueId() });
    unanswered.current = undefined;
    setCancelling(undefined);
    try {
      return { result: await change.mutateAsync(request), late: Boolean(mine.cancel) };
    } catch (error) {
      if (mine.cancel === "granted") return;
      if (isUnanswered(error)) {
        unanswered.current = mine;
        setInDoubt(true);
      }
      throw error;
    } finally {
      if (flight.current === mine) flight.current = undefined;
      if (current === mine) current = undefined;
    }
  }

  /** Whether the user may go: nothing will be changed, or they have been told that it may be. */
  async function cancel() {
    // The server may still be at work on a request whose answer was lost.
    const mine = flight.current ?? unanswered.current;
    if (!mine || mine.cancel) return mine?.cancel !== "asked";
    mine.cancel = "asked";
    setCancelling("asked");
    try {
      await client.POST("/cancellations", { body: { key: mine.key }, signal: AbortSignal.timeout(patience) });
    } catch (error) {
      mine.cancel = "denied";
      setCancelling(problemOf(error)?.status === 409 ? "late" : "unheard");
      return false;
    }
    mine.cancel = "granted";
    flight.current = unanswered.current = undefined;
    change.reset();
    return true;
  }

  const { error, isPending: busy } = change;
  return {
    send,
    cancel,
    error,
    busy,
    cancelling: busy || isUnanswered(error) ? cancelling : undefined,
    /** One of the requests got no answer, and may have been carried out. */
    inDoubt,
    isSending: () => Boolean(flight.current),
  };
}
