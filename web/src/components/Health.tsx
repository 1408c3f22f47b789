import type { UseQueryResult } from "@tanstack/react-query";
import type { Schemas } from "@/lib/api";
import { onServerClock } from "@/lib/clock";
import { count, sentence } from "@/lib/words";
import { Time, useNow } from "./Time";
import { Badge, Notice, type Tone } from "./Tone";

type Health = Schemas["Health"];

/** Green means healthy, and nothing else does. */
export const healthStates: Record<Health["state"], { label: string; tone: Tone }> = {
  healthy: { label: "Healthy", tone: "good" },
  progressing: { label: "Progressing", tone: "accent" },
  queued: { label: "Queued", tone: "accent" },
  degraded: { label: "Degraded", tone: "bad" },
  completed: { label: "Completed", tone: "neutral" },
  stopped: { label: "Stopped", tone: "neutral" },
  missing: { label: "Missing", tone: "bad" },
  unknown: { label: "Unknown", tone: "warn" },
};

export const isHealthState = (text: string): text is Health["state"] => Object.hasOwn(healthStates, text);

/** Whether a query that is asked every five seconds has failed, or hangs. */
export function useOutdated({ isError, dataUpdatedAt }: Pick<UseQueryResult, "isError" | "dataUpdatedAt">) {
  const age = useNow() - onServerClock(dataUpdatedAt);
  return isError || (dataUpdatedAt > 0 && age > 10_000);
}

/** What the page can no longer refresh is as stale as what the server cannot. */
export const unlessOutdated = (health: Health, outdated: boolean): Health =>
  outdated && !health.stale ? { ...health, state: "unknown", stale: true, lastState: health.state, reason: undefined } : health;

export const readiness = ({ pods, ready, stale }: Health) => (pods > 0 && !stale ? `${ready} of ${count(pods, "pod")} ready` : "");

export function HealthBadge({ health: { state, stale, lastState, interrupted } }: { health: Health }) {
  const { label, tone } = healthStates[state];
  return (
    <Badge dot pulse={state === "progressing"} tone={tone}>
      {stale ? `Stale${lastState ? `, was ${lastState}` : ""}` : interrupted ? `${label}, interrupted` : label}
    </Badge>
  );
}

/** Says why an instance is in its state, where there is something to say. */
export function HealthNotice({ health }: { health: Health }) {
  const { state, reason, stale, lastState, checkedAt } = health;
  if (!reason) return null;
  const { label, tone } = healthStates[state];
  return (
    <Notice tone={tone === "good" ? "neutral" : tone} title={stale ? "Its health is stale" : label}>
      {sentence(reason)}.{" "}
      {lastState && (
        <>
          It was {lastState} <Time at={checkedAt} />.
        </>
      )}
    </Notice>
  );
}
