import { notifyManager } from "@tanstack/react-query";
import { useState } from "react";
import { problemOf, queries } from "./api";

/** Headers with which a change holds only for the version that was on screen. With no version, it only creates. */
export const ifUnchanged = (etag?: string) => (etag ? { "If-Match": etag } : { "If-None-Match": "*" });

export const isStale = (error: unknown) => problemOf(error)?.status === 412;

/** A key for a form, and a function that reads everything again and then changes the key, so that the form starts afresh. The last only changes the key. */
export function useReload() {
  const [round, setRound] = useState(0);
  const restart = () => setRound((last) => last + 1);
  async function reload() {
    await queries.invalidateQueries();
    // Behind the queries' own notifications, so that the new form gets the new data.
    notifyManager.schedule(restart);
  }
  return [round, () => void reload(), restart] as const;
}
