import type { Schemas } from "@/lib/api";
import { Findings } from "./Findings";
import type { Fields } from "./Form";
import { Checkbox } from "./Inputs";

export const lossesOf = (report?: Schemas["Report"]) => report?.findings.filter(({ losesData }) => losesData) ?? [];

/** What a deployment would lose. The form around it is not submitted until the user has agreed to that. */
export function Consent({ report }: { report?: Schemas["Report"] }) {
  const losses = lossesOf(report);
  if (losses.length === 0) return null;
  return (
    <section aria-label="Data at stake" className="space-y-4 rounded-lg border border-bad/40 p-4">
      <h3 className="font-semibold text-bad">This loses data</h3>
      <Findings findings={losses} />
      <Checkbox
        // A new loss needs a new answer.
        key={losses.map(({ message }) => message).join()}
        required
        name="accept"
        value={[...new Set(losses.map(({ code }) => code))].join(" ")}
        label="I accept this loss"
      />
    </section>
  );
}

/** The codes that the user has agreed to in a form's Consent. */
export const accepted = (field: Fields) => field("accept").split(" ").filter(Boolean);
