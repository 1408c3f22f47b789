import clsx from "clsx";
import { Legend } from "@/components/Bar";
import { Card } from "@/components/Layout";
import type { Schemas } from "@/lib/api";
import { resource } from "@/lib/quantity";
import { plain } from "@/lib/words";

type Cards = Omit<Schemas["WorkspaceShare"], "workspace">;

const stripes = "bg-[repeating-linear-gradient(135deg,var(--color-surface)_0_2px,transparent_2px_6px)]";
const looks = {
  held: "bg-series-1",
  borrowed: "bg-series-3",
  idle: `bg-series-rest ${stripes}`,
  waiting: "border-2 border-dashed border-series-2",
  guaranteed: "border-x-2 border-b-2 border-ink",
};
const legend = [
  { label: "Guaranteed", className: looks.guaranteed },
  { label: "Held", className: looks.held },
  { label: "Borrowed", className: looks.borrowed },
  { label: "Idle", className: looks.idle },
  { label: "Waiting", className: looks.waiting },
];

/** One kind of accelerator: for the cluster and each workspace, a row on the same scale. */
export function Sharing({ sharing }: { sharing: Schemas["Sharing"] }) {
  const { total, free, unmanaged, workspaces } = sharing;
  const { label } = resource(sharing.resource);
  // A long line must not shrink the cards themselves to nothing.
  const scale = Math.max(total, sharing.guaranteed, sharing.held + Math.min(sharing.waiting, total), 1);
  const lead = `${plain(free)} of ${plain(total)} free${unmanaged > 0 ? `; pods outside Berth hold ${plain(unmanaged)}` : ""}.`;
  return (
    <Card title={`How the ${label} are shared`} lead={lead} actions={<Legend entries={legend} />}>
      <ul className="space-y-4">
        <Row name="Whole cluster" cards={sharing} room={total} scale={scale} />
        {workspaces.map((share) => (
          <Row
            key={share.workspace ?? ""}
            name={share.workspace ?? "Other workspaces"}
            cards={share}
            room={share.ceiling ?? total}
            {...{ scale, total }}
          />
        ))}
      </ul>
    </Card>
  );
}

function figuresOf({ guaranteed, ceiling, held, borrowed, idle, unmeasured, waiting }: Cards) {
  const parts = { guaranteed, held, borrowed, idle, "without data on use": unmeasured, waiting };
  const words = Object.entries(parts)
    .filter(([what, amount]) => amount > 0 || what === "held")
    .map(([what, amount]) => `${plain(amount)} ${what}`);
  return [...words, ...(ceiling === undefined ? [] : [`at most ${plain(ceiling)}`])].join(", ");
}

function Row({ name, cards, room, scale, total = room }: { name: string; cards: Cards; room: number; scale: number; total?: number }) {
  const { guaranteed, held, borrowed, idle, waiting } = cards;
  const span = (from: number, length: number, className: string) =>
    length > 0 && (
      <div
        className={clsx("absolute", className)}
        style={{ left: `${(100 * from) / scale}%`, width: `${(100 * Math.min(length, scale - from)) / scale}%` }}
      />
    );
  return (
    <li>
      <p className="mb-1.5 flex flex-wrap justify-between gap-x-3 text-code">
        <span className="min-w-0 font-medium">{name}</span> <span className="text-muted">{figuresOf(cards)}</span>
      </p>
      <div aria-hidden className="relative h-7.5">
        {span(0, Math.min(room, total), "h-5 rounded-sm bg-line")}
        {span(0, held - borrowed, `h-5 rounded-sm ${looks.held}`)}
        {span(held - borrowed, borrowed, `h-5 rounded-sm ${looks.borrowed}`)}
        {span(held - idle, idle, `h-5 ${stripes}`)}
        {span(held, waiting, `h-5 rounded-sm ${looks.waiting}`)}
        {span(0, guaranteed, `bottom-0 h-1.5 ${looks.guaranteed}`)}
      </div>
    </li>
  );
}
