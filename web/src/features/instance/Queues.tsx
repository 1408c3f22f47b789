import { Card } from "@/components/Layout";
import { Badge, type Tone } from "@/components/Tone";
import type { Schemas } from "@/lib/api";
import { nameOf } from "./instance";

type Queue = Schemas["QueueState"];

const states: Record<Queue["state"], { label: string; tone: Tone }> = {
  admitted: { label: "Admitted", tone: "neutral" },
  waiting: { label: "Waiting", tone: "accent" },
  inadmissible: { label: "Cannot be admitted", tone: "bad" },
  deactivated: { label: "Taken out", tone: "warn" },
};

/** How the workloads stand in Kueue's queues. Why one is held back is in the diagnosis. */
export function Queues({ queues }: { queues: Queue[] }) {
  if (queues.length === 0) return null;
  return (
    <Card flush title="Queues">
      <ul className="divide-y">
        {queues.map(({ workload, queue, state, requests, position, waiting }, index) => (
          <li key={index} className="space-y-1.5 px-4 py-3 sm:px-5">
            <p className="flex flex-wrap items-center justify-between gap-x-3 gap-y-1">
              <span className="min-w-0">
                <span className="font-medium">{nameOf(workload)}</span> in queue {queue}
              </span>
              <Badge dot tone={states[state].tone}>
                {states[state].label}
                {requests > 1 && ` ×${requests}`}
              </Badge>
            </p>
            {position && (
              <p>
                Position {position} of {waiting} in this workspace.{" "}
                <span className="text-muted">Other workspaces may be ahead, and a smaller workload may start sooner.</span>
              </p>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}
