import { Consent } from "@/components/Consent";
import { Findings } from "@/components/Findings";
import { Checkbox } from "@/components/Inputs";
import { Failure } from "@/components/States";
import { PlaceInLine, WaitAtMost } from "@/components/Wait";
import { problemOf, type Schemas } from "@/lib/api";

/** A resume's error. If it was the check that refused, its findings and any offer to wait; if only consent was missing, the question. */
export function refusal(error: unknown) {
  const report = problemOf(error)?.report;
  if (!report) return <Failure error={error} />;
  if (report.wait) {
    return (
      <>
        <Errors title="There is no room for it now, so nothing was changed" report={report} />
        <Checkbox name="whenFree" label="Resume when there is room" hint={<PlaceInLine wait={report.wait} />} />
        <WaitAtMost />
        <Consent report={report} />
      </>
    );
  }
  return report.verdict === "fails" ? (
    <Errors title="It would not run, so nothing was changed" report={report} />
  ) : (
    <Consent report={report} />
  );
}

export function Errors({ title, report }: { title: string; report: Schemas["Report"] }) {
  return (
    <div role="alert" className="space-y-3 rounded-lg border border-bad/40 p-4">
      <p className="font-semibold text-bad">{title}</p>
      <Findings findings={report.findings.filter(({ severity }) => severity === "error")} />
    </div>
  );
}
