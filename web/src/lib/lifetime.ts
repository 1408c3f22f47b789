import { count, plain } from "./words";

export const hour = 3600;
export const day = 24 * hour;

export function lifetimeLabel(seconds: number) {
  if (seconds === 0) return "Never";
  if (seconds < 60) return count(seconds, "second");
  if (seconds % day === 0) return count(seconds / day, "day");
  return seconds % hour === 0 ? count(seconds / hour, "hour") : `${plain(seconds / 60)} minutes`;
}

/** The usual lifetimes up to a maximum, which is among them, in seconds. 0 is for ever, and as a maximum is none. */
export function lifetimeChoices(maximum = 0, ...others: number[]) {
  const usual = [hour, 4 * hour, 8 * hour, day, 3 * day, 7 * day, 14 * day, 30 * day, 90 * day];
  const finite = [...new Set([...usual, ...others, maximum])].filter((seconds) => seconds > 0 && seconds <= (maximum || Infinity));
  return [...finite.sort((a, b) => a - b), ...(maximum ? [] : [0])];
}
