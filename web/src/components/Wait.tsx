import type { Schemas } from "@/lib/api";
import { day, lifetimeChoices } from "@/lib/lifetime";
import { outlookOf } from "@/lib/wait";
import { sentence } from "@/lib/words";
import { lifetimeOptions } from "./Extend";
import { SelectField, type Fields } from "./Form";
import { useNow } from "./Time";

/** The position, what is short, and when known expiries would make room. */
export function PlaceInLine({ wait }: { wait: Schemas["Wait"] }) {
  const outlook = outlookOf(wait, useNow());
  return `${sentence(wait.description)}.${outlook && ` ${sentence(outlook)}.`}`;
}

export function WaitAtMost() {
  return (
    <SelectField name="waitAtMost" label="Give up after" hint="Its lifetime counts from when it starts." defaultValue={day}>
      {lifetimeOptions(lifetimeChoices(30 * day))}
    </SelectField>
  );
}

/** The part of a request that lets it wait, from a form with WaitAtMost. */
export const whenFree = (field: Fields) => ({ whenFree: true, waitAtMost: `${field("waitAtMost")}s` });
