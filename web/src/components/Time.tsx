import { useSyncExternalStore } from "react";
import { onServerClock, serverNow } from "@/lib/clock";

const tick = 10_000;

function subscribe(notify: () => void) {
  const timer = setInterval(notify, tick);
  return () => clearInterval(timer);
}

/** The time on the server's clock, to within ten seconds. */
export const useNow = () => useSyncExternalStore(subscribe, () => Math.floor(serverNow() / tick) * tick);

/** Whether one of the server's times has come. */
export const usePassed = (at: string) => useSyncExternalStore(subscribe, () => Date.parse(at) <= serverNow());

const relative = new Intl.RelativeTimeFormat("en");
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The direction is the sentence's, so no clock can make the two disagree. */
function distance(milliseconds: number, direction: -1 | 1) {
  const minutes = Math.max(0, (direction * milliseconds) / 60_000);
  if (minutes < 1) return direction < 0 ? "just now" : "in under a minute";
  if (minutes < 59.5) return relative.format(direction * Math.round(minutes), "minute");
  if (minutes < 47 * 60) return relative.format(direction * Math.round(minutes / 60), "hour");
  return relative.format(direction * Math.round(minutes / 60 / 24), "day");
}

function Moment({ date, direction }: { date: Date; direction?: -1 | 1 }) {
  const now = useNow();
  return (
    <time dateTime={date.toISOString()} title={exact.format(date)} className="whitespace-nowrap">
      {direction ? distance(date.getTime() - now, direction) : exact.format(date)}
    </time>
  );
}

/** How long ago something happened: a string by the server's clock, and a number by the browser's. With absolute, any date as it is given. */
export function Time({ at, absolute }: { at: string | number; absolute?: boolean }) {
  if (absolute) return <Moment date={new Date(at)} />;
  return <Moment date={new Date(typeof at === "number" ? onServerClock(at) : at)} direction={-1} />;
}

/** A time that may yet come or may have passed, after the words for that case: "stops in 2 hours", or "expired 5 minutes ago". */
export function Deadline({ at, ahead, passed }: { at: string; ahead?: string; passed: string }) {
  const over = usePassed(at);
  const words = over ? passed : ahead;
  return (
    <>
      {words && `${words} `}
      <Moment date={new Date(at)} direction={over ? -1 : 1} />
    </>
  );
}
