import type { Schemas } from "@/lib/api";
import { useRegistryStatus } from "@/lib/charts";
import { count, sentence } from "@/lib/words";
import { messageOf } from "./States";
import { Badge, type Tone } from "./Tone";

const looks: Record<Schemas["RegistryStatus"]["state"], { tone: Tone; label?: string }> = {
  ready: { tone: "good" },
  empty: { tone: "warn", label: "No charts" },
  unlisted: { tone: "neutral", label: "Charts not listed" },
  down: { tone: "bad", label: "Down" },
  checking: { tone: "neutral", label: "Waiting for an answer" },
};

/** Whether a registry answers and has charts, and if not, why. */
export function RegistryStatus({ registry }: { registry: string }) {
  const { data, error } = useRegistryStatus(registry);
  const state = data?.state ?? "checking";
  const { tone, label = count(data?.charts ?? 0, "chart") } = error ? { tone: "neutral" as const, label: "Unknown" } : looks[state];
  const why = error ? messageOf(error) : sentence(data?.problem ?? "");
  return (
    <div role="status" aria-label={`Status of ${registry}`}>
      <Badge dot pulse={!error && state === "checking"} tone={tone}>
        {label}
      </Badge>
      {why && <p className="mt-1 max-w-xs text-code font-normal text-muted">{why}</p>}
    </div>
  );
}
