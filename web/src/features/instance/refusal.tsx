import { Findings } from "@/components/Findings";
import { Failure } from "@/components/States";
import { problemOf } from "@/lib/api";

/** An operation's error, with the findings of the check if it was that which refused. */
export function refusal(error: unknown) {
  const report = problemOf(error)?.report;
  if (!report) return <Failure error={error} />;
  return (
    <div role="alert" className="space-y-3 rounded-lg border border-bad/40 p-4">
      <p className="font-semibold text-bad">It would not run, so nothing was changed</p>
      <Findings findings={report.findings.filter(({ severity }) => severity === "error")} />
    </div>
  );
}
