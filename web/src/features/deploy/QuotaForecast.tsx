import clsx from "clsx";
import { Bar, Legend } from "@/components/Bar";
import type { Schemas } from "@/lib/api";
import { amount, byRank, isScarce, resource } from "@/lib/quantity";

const legend = [
  { label: "Before", className: "bg-series-rest" },
  { label: "After", className: "bg-series-1" },
  { label: "Peak", className: "hatched text-series-1" },
];

/** What the quota refused was never charged to it, so the bar shows what was asked. A blocked rollout asks only for a while. */
function asAskedFor(use: Schemas["QuotaUse"], findings: Schemas["Finding"][]): Schemas["QuotaUse"] {
  if (!use.asked) return use;
  const lasts = findings.some(
    ({ code, shortfalls }) =>
      code !== "quota/rollout-blocked" &&
      shortfalls?.some(({ holder, resource }) => holder === `ResourceQuota ${use.quota}` && resource === use.resource),
  );
  return { ...use, peak: use.asked, after: lasts ? use.asked : use.after };
}

/** The quota before the deployment, at its peak and after it. Accelerators show when any is used, and minor keys only when they are nearly used up. */
export function QuotaForecast({ report: { quota = [], findings, verdict } }: { report: Schemas["Report"] }) {
  const matters = (use: Schemas["QuotaUse"]) =>
    resource(use.resource).main
      ? amount(use.hard) + amount(use.peak) > 0
      : amount(use.peak) > (isScarce(use.resource) ? 0 : 0.8 * amount(use.hard));
  const shown = quota
    .map((use) => asAskedFor(use, findings))
    .filter(matters)
    // Pods that were refused were charged nothing, and an unmoved bar would say that they need nothing.
    .filter(({ before, peak }) => verdict !== "fails" || amount(peak) > amount(before))
    .sort((a, b) => byRank(a.resource, b.resource));
  if (shown.length === 0) return null;
  return (
    <div role="group" aria-label="Quota" className="space-y-3">
      <div className="flex items-center justify-between">
        <h3 className="font-semibold">Quota</h3>
        <Legend entries={legend} />
      </div>
      {shown.map((use) => (
        <Forecast key={use.quota + use.resource} use={use} />
      ))}
    </div>
  );
}

function Forecast({ use }: { use: Schemas["QuotaUse"] }) {
  const { label, format } = resource(use.resource);
  const [before, peak, after, hard] = [amount(use.before), amount(use.peak), amount(use.after), amount(use.hard)];
  const over = peak > hard && peak > before;
  const segments = [
    { value: Math.min(before, after), className: "bg-series-rest" },
    { value: after - before, className: after > hard ? "bg-bad" : "bg-series-1" },
    { value: before - after, className: "bg-series-rest/40" },
    { value: peak - Math.max(before, after), className: clsx("hatched", over ? "text-bad" : "text-series-1") },
  ];
  return (
    <div>
      <div aria-hidden className="mb-1.5 flex flex-wrap justify-between gap-x-3 text-code">
        <span className="font-medium">{label}</span>
        <span className="text-muted">
          {before !== after && `${format(before)} → `}
          <span className={clsx("font-medium", over ? "text-bad" : "text-ink")}>
            {format(after)}
            {format(peak) !== format(Math.max(before, after)) && `, peak ${format(peak)}`}
          </span>{" "}
          of {format(hard)}
        </span>
      </div>
      <Bar
        total={hard}
        segments={segments}
        label={`${label}: ${format(before)} before, ${format(peak)} at the peak, ${format(after)} after, of ${format(hard)}`}
      />
    </div>
  );
}
