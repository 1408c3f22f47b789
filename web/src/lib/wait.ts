// A place in line, in the reader's own time zone.

import type { Schemas } from "./api";
import { amount, briefParts, resource } from "./quantity";

/** "at 14:00", with the day only if it is not today. */
function clock(at: string, now: number) {
  const date = new Date(at);
  const time = date.toLocaleTimeString(undefined, { timeStyle: "short" });
  if (date.toDateString() === new Date(now).toDateString()) return time;
  return `${time} on ${date.toLocaleDateString("en", { month: "long", day: "numeric" })}`;
}

function comingBack({ resource: key, amount: quantity, at }: Schemas["WaitReturn"], now: number) {
  const { label, format, unit } = resource(key);
  const what = briefParts({ [key]: quantity })[0] ?? `${format(amount(quantity))} of ${label}`;
  const several = (unit === "count" || unit === "cores") && amount(quantity) !== 1;
  return `${what} ${several ? "come" : "comes"} back at ${clock(at, now)}`;
}

const returnsShown = 3;

/** What known expiries mean for a request that waits. Empty if they give nothing back. */
export function outlookOf({ comesBack = [], roomAt }: Schemas["Wait"], now: number) {
  const returns = comesBack.slice(0, returnsShown).map((back) => comingBack(back, now));
  if (!roomAt) return returns.length > 0 ? `${returns.join(", and ")}, which is not enough` : "";
  const last = comesBack.slice(0, returnsShown).at(-1);
  const room = last && clock(last.at, now) === clock(roomAt, now) ? [] : [`there is room for it at ${clock(roomAt, now)}`];
  return [...returns, ...room].join(", and ");
}
