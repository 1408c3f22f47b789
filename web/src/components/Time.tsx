import { useSyncExternalStore } from "react";

const tick = 10_000;

function subscribe(notify: () => void) {
  const timer = setInterval(notify, tick);
  return () => clearInterval(timer);
}

/** The time, to within ten seconds. */
export const useNow = () => useSyncExternalStore(subscribe, () => Math.floor(Date.now() / tick) * tick);

const relative = new Intl.RelativeTimeFormat("en");
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function distance(minutes: number) {
  if (Math.abs(minutes) < 1) return "just now";
  if (Math.abs(minutes) < 60) return relative.format(Math.round(minutes), "minute");
  if (Math.abs(minutes) < 47 * 60) return relative.format(Math.round(minutes / 60), "hour");
  return relative.format(Math.round(minutes / 60 / 24), "day");
}

export function Time({ at, absolute }: { at: string | number; absolute?: boolean }) {
  const [date, now] = [new Date(at), useNow()];
  return (
    <time dateTime={date.toISOString()} title={exact.format(date)} className="whitespace-nowrap">
      {absolute ? exact.format(date) : distance((date.getTime() - now) / 60_000)}
    </time>
  );
}
