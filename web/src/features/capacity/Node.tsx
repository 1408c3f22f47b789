import clsx from "clsx";
import { Bar } from "@/components/Bar";
import { cardClass } from "@/components/Layout";
import { Badge } from "@/components/Tone";
import type { Schemas } from "@/lib/api";
import { brief, byRank, bytes, resource } from "@/lib/quantity";
import { count } from "@/lib/words";

type Use = Schemas["ResourceUse"];

interface Holder {
  key: "own" | "workspaces" | "unmanaged";
  label: string;
  className: string;
}

export function holdersOf(workspace?: string): Holder[] {
  return [
    ...(workspace ? [{ key: "own", label: workspace, className: "bg-series-1" } as const] : []),
    { key: "workspaces", label: workspace ? "Other workspaces" : "Workspaces", className: "bg-series-2" },
    { key: "unmanaged", label: "Outside Berth", className: "bg-series-rest" },
  ];
}

const gpu = "nvidia.com/gpu";
const maxTiles = 16;

export function Node({ node, holders }: { node: Schemas["NodeCapacity"]; holders: Holder[] }) {
  const { name, closed, taints = [], resources, cards = [], devices = [] } = node;
  // Shared cards are drawn one by one, and the node's totals of them would say less.
  const shown = resources.filter((use) => use.total > 0 && use.resource !== "pods" && !(cards.length > 0 && use.resource.startsWith(gpu)));
  return (
    <li className={`${cardClass} space-y-3.5 p-4 sm:p-5`}>
      <div className="flex flex-wrap items-center gap-2">
        <h3 className="mr-auto min-w-0 font-semibold">{name}</h3>
        {closed && <Badge tone="warn">{closed === "cordoned" ? "takes no new pods" : "not ready"}</Badge>}
      </div>
      {taints.length > 0 && <p className="text-code text-muted">Only for pods that tolerate {taints.join(", ")}</p>}
      {shown
        .toSorted((a, b) => byRank(a.resource, b.resource))
        .map((use) => (
          <Meter key={use.resource} label={resource(use.resource).label} use={use} holders={holders} />
        ))}
      {cards.length > 0 && (
        <div className="grid gap-2 sm:grid-cols-2">
          {cards.map(({ index, type, healthy, memory, cores, slots }) => (
            <div key={index} className="space-y-1.5 rounded-lg border p-2.5">
              <Meter label={`GPU ${index}`} use={memory} holders={holders} />
              <p className={clsx("text-xs", healthy ? "text-muted" : "text-bad")}>
                {type} · {healthy ? `${cores.free}% of its cores and ${slots.free} slots free` : "unhealthy"}
              </p>
            </div>
          ))}
        </div>
      )}
      {devices.length > 0 && <Devices devices={devices} holders={holders} />}
      {node.holders && <HeldBy holders={node.holders} />}
    </li>
  );
}

function Meter({ label, use, holders }: { label: string; use: Use; holders: Holder[] }) {
  const { format } = resource(use.resource);
  const segments = holders.map(({ key, label, className }) => ({ value: use[key], className, title: `${label}: ${format(use[key])}` }));
  const summary = `${format(use.free)} of ${format(use.total)} free`;
  const description = `${label}: ${summary}; ${segments.map(({ title }) => title).join("; ")}`;
  return (
    <div>
      <p aria-hidden className="mb-1.5 flex justify-between gap-3 text-code">
        <span className="font-medium">{label}</span>
        <span className="text-muted">{summary}</span>
      </p>
      {use.resource === gpu && use.total <= maxTiles ? (
        <div role="img" aria-label={description} className="grid grid-cols-8 gap-1.5">
          {[...segments, { value: use.free, className: "bg-line", title: "Free" }].flatMap(({ value, className, title }) =>
            Array.from({ length: value }, (_, n) => (
              <span key={`${title} ${n}`} title={title} className={clsx("h-7 rounded-md", className)} />
            )),
          )}
        </div>
      ) : (
        <Bar label={description} total={use.total} segments={segments} />
      )}
    </div>
  );
}

function Devices({ devices, holders }: { devices: Schemas["DeviceCapacity"][]; holders: Holder[] }) {
  return (
    <details open={devices.length <= maxTiles}>
      <summary className="cursor-pointer text-code font-medium">{count(devices.length, "device")}</summary>
      <ul className="mt-2 grid gap-2 sm:grid-cols-2">
        {devices.map(({ name, classes, model, memory, taints, heldBy }, index) => {
          const holder = holders.find(({ key }) => key === heldBy);
          return (
            <li key={index} className="min-w-0 space-y-1 rounded-lg border p-2.5">
              <p className="flex items-center gap-2 text-code">
                <span aria-hidden className={clsx("size-2.5 shrink-0 rounded-sm", holder?.className ?? "bg-line")} />
                <span className="mr-auto truncate font-medium">{name}</span>
                <span className="text-muted">{holder?.label ?? "Free"}</span>
              </p>
              <p className="text-xs break-words text-muted">{[model, memory && bytes(memory), ...classes].filter(Boolean).join(" · ")}</p>
              {taints && <p className="text-xs break-words text-bad">Only for claims that tolerate {taints.join(", ")}</p>}
            </li>
          );
        })}
      </ul>
    </details>
  );
}

function HeldBy({ holders }: { holders: Schemas["NodeHolder"][] }) {
  return (
    <dl className="space-y-1 border-t pt-3 text-code">
      {holders.map(({ namespace, workspace, held }) => (
        <div key={namespace} className="flex justify-between gap-4">
          <dt className="font-medium">{workspace ?? `namespace ${namespace}`}</dt>
          <dd className="text-right text-muted">{brief(held) || "nothing reserved"}</dd>
        </div>
      ))}
    </dl>
  );
}
