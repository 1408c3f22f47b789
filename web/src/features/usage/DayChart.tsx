import { Legend, seriesClass, sum } from "@/components/Bar";
import { plain } from "@/lib/words";

interface DayChartProps {
  title: string;
  labels: string[];
  /** Each day has a value for each label. */
  days: { day: string; values: number[] }[];
}

const dates = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
const dateOf = (day: string) => dates.format(new Date(day));

/** The smallest round number that is at least the value, and whose half is round too. */
function ceiling(value: number) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/** Stacked columns, one for each day. */
export function DayChart({ title, labels, days }: DayChartProps) {
  const peak = days.reduce((most, day) => (sum(day.values) > sum(most.values) ? day : most));
  const top = ceiling(sum(peak.values));
  const ticks = [days[0], days[days.length >> 1], days.at(-1)].map((tick) => tick && dateOf(tick.day));
  return (
    <div className="space-y-3">
      <div
        role="img"
        aria-label={`${title} by day. The most was ${plain(sum(peak.values))}, on ${dateOf(peak.day)}.`}
        className="grid grid-cols-[minmax(2.5rem,auto)_1fr] gap-x-3 gap-y-2 pt-2 text-xs text-muted"
      >
        <div className="-my-2 flex flex-col justify-between text-right">
          {[top, top / 2, 0].map((value) => (
            <span key={value}>{plain(value, 4)}</span>
          ))}
        </div>
        <div className="relative flex h-40 border-y before:absolute before:inset-x-0 before:top-1/2 before:border-t before:border-line">
          {days.map(({ day, values }) => (
            <div
              key={day}
              title={[dateOf(day), ...values.map((value, series) => `${labels[series] ?? ""}: ${plain(value)}`)].join("\n")}
              className="relative flex min-w-0 flex-1 flex-col-reverse items-center hover:bg-ink/5"
            >
              {values.map((value, series) => (
                <div key={series} className={`w-3/4 max-w-14 ${seriesClass(series)}`} style={{ height: `${(100 * value) / top}%` }} />
              ))}
            </div>
          ))}
        </div>
        <div className="col-start-2 flex justify-between">
          {ticks.map((tick) => (
            <span key={tick}>{tick}</span>
          ))}
        </div>
      </div>
      {labels.length > 1 && <Legend entries={labels.map((label, series) => ({ label, className: seriesClass(series) }))} />}
    </div>
  );
}
