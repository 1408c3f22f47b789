import type { Schemas } from "@/lib/api";
import { day } from "@/lib/lifetime";
import { Deadline, useNow } from "./Time";
import { Badge, type Tone } from "./Tone";

type Summary = Schemas["InstanceSummary"];

export const statuses: Record<Summary["status"], { label: string; tone: Tone }> = {
  deployed: { label: "Deployed", tone: "neutral" },
  failed: { label: "Failed", tone: "bad" },
  stopped: { label: "Stopped", tone: "neutral" },
  "pending-install": { label: "Installing", tone: "accent" },
  "pending-upgrade": { label: "Upgrading", tone: "accent" },
  "pending-rollback": { label: "Rolling back", tone: "accent" },
  uninstalling: { label: "Uninstalling", tone: "accent" },
  uninstalled: { label: "Uninstalled", tone: "bad" },
};

/** Helm has no words for these two. */
const actions: Partial<Record<NonNullable<Summary["action"]>, string>> = { stop: "Stopping", resume: "Resuming" };

/** Whether Berth or the Helm program is changing it, or a change waits in line. Only Berth's operations have an action. */
export const isPending = ({ status, position }: Pick<Summary, "status" | "position">) =>
  statuses[status].tone === "accent" || Boolean(position);

/** Helm's "deployed" only says that it once came up, so it is never green: that is for its health. */
export function Status({ status, action, position }: Pick<Summary, "status" | "action" | "position">) {
  const { label, tone } = statuses[status];
  if (position) {
    return (
      <span className="inline-flex flex-wrap gap-1">
        {!isPending({ status }) && <Status status={status} />}
        <Badge dot tone="accent">
          No. {position} in line
        </Badge>
      </span>
    );
  }
  return (
    <Badge dot pulse={isPending({ status })} tone={tone}>
      {(action && actions[action]) ?? label}
    </Badge>
  );
}

/** Whether an expiry would find anything to stop. The lifetime of an install that waits has not begun. */
export const mayExpire = ({ status, revision, position }: Pick<Summary, "status" | "revision" | "position">) =>
  !["stopped", "uninstalling", "uninstalled"].includes(status) && (revision > 0 || (status !== "failed" && !position));

/** The moment before which an expiry counts as soon. It moves once a minute, so that it can be part of a query. */
export const useSoon = () => new Date(Math.floor(useNow() / 60_000) * 60_000 + day * 1000);

export function Expiry({ at }: { at: string }) {
  return (
    <span className={new Date(at) < useSoon() ? "font-medium text-warn" : undefined}>
      <Deadline at={at} passed="expired" />
    </span>
  );
}
