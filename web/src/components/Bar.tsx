import clsx from "clsx";

export interface Segment {
  value: number;
  className: string;
  title?: string;
}

const palette = ["bg-series-1", "bg-series-2", "bg-series-3", "bg-series-4", "bg-series-5"];

/** How many series have a colour of their own. The rest share grey. */
export const seriesCount = palette.length;
export const seriesClass = (index: number) => palette[index] ?? "bg-series-rest";

/** Parts of a whole. If they exceed it, the bar is scaled to them and a mark shows where the whole ends. */
export function Bar({ label, total, segments, className }: { label: string; total: number; segments: Segment[]; className?: string }) {
  const shown = segments.filter(({ value }) => value > 0);
  const scale = Math.max(total, sum(shown.map(({ value }) => value)));
  const percent = (value: number) => `${(100 * value) / scale}%`;
  return (
    <div role="img" aria-label={label} className="relative">
      <div className={clsx("flex gap-px overflow-hidden rounded-sm bg-line", className ?? "h-2")}>
        {shown.map(({ value, className, title }, index) => (
          <div key={index} title={title} className={clsx("min-w-0.5", className)} style={{ width: percent(value) }} />
        ))}
      </div>
      {scale > total * 1.0001 && <div className="absolute -inset-y-1 w-0.5 rounded-full bg-ink" style={{ left: percent(total) }} />}
    </div>
  );
}

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export function Legend({ entries }: { entries: { label: string; className: string }[] }) {
  return (
    <ul className="flex flex-wrap gap-x-4 gap-y-1 text-xs text-muted">
      {entries.map(({ label, className }) => (
        <li key={label} className="flex items-center gap-1.5 wrap-anywhere">
          <span className={clsx("size-2.5 shrink-0 rounded-xs", className)} />
          {label}
        </li>
      ))}
    </ul>
  );
}
