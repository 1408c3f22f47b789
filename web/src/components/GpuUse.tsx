import { Hourglass } from "lucide-react";
import { client, type Schemas } from "@/lib/api";
import { day, hour, lifetimeChoices } from "@/lib/lifetime";
import { count, sentence } from "@/lib/words";
import { useCan } from "@/lib/workspace";
import { Button } from "./Button";
import { FormDialog } from "./Dialog";
import { lifetimeOptions } from "./Extend";
import { SelectField } from "./Form";
import { Deadline, Time } from "./Time";
import { Badge, Notice } from "./Tone";

type Summary = Schemas["InstanceSummary"];

/** A card that does a little is not shown as one that does nothing. */
export const percent = (share: number) => (share > 0 && share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`);

/** The GPUs held beside the share really used. What was not measured is never shown as idle. */
export function GpuUse({ gpus: { held, used, missing = "", idleSince, stopsAt } }: { gpus: Schemas["GPUs"] }) {
  return (
    <span title={sentence(missing)}>
      <span className="inline-block">
        {used === undefined ? `${count(held, "GPU")}, no data` : `${percent(used)} of ${count(held, "GPU")}`}
      </span>{" "}
      {idleSince && <Badge tone={stopsAt ? "warn" : "neutral"}>Idle</Badge>}
    </span>
  );
}

/** The announcement that an idle instance will be stopped. */
export function IdleNotice({ instance }: { instance: Pick<Summary, "workspace" | "name" | "gpus"> }) {
  const deployer = useCan("deployer");
  const { stopsAt, idleSince } = instance.gpus ?? {};
  if (!stopsAt) return null;
  return (
    <Notice tone="warn" actions={deployer && <Keep instance={instance} />}>
      <strong className="font-semibold">{instance.name}</strong>{" "}
      <Deadline at={stopsAt} ahead="will be stopped" passed="was due to be stopped" />, because its GPUs are idle.{" "}
      {idleSince && (
        <>
          That began <Time at={idleSince} />.{" "}
        </>
      )}
      Its data is kept.
    </Notice>
  );
}

export function Keep({ instance: { workspace, name, gpus } }: { instance: Pick<Summary, "workspace" | "name" | "gpus"> }) {
  return (
    <FormDialog
      trigger={
        <Button small aria-label={`Keep: ${name}`}>
          <Hourglass /> Keep
        </Button>
      }
      title={`Keep ${name} although it is idle?`}
      description="Until then it is not stopped for being idle, and nobody else can have its GPUs. Its lifetime still ends."
      action="Keep"
      onSubmit={(field) =>
        client.POST("/workspaces/{workspace}/instances/{name}/keep", {
          params: { path: { workspace, name } },
          body: { for: `${field("for")}s` },
        })
      }
    >
      <SelectField name="for" label="Time from now" defaultValue={8 * hour}>
        {gpus?.keptUntil && <option value={0}>No longer</option>}
        {lifetimeOptions(lifetimeChoices(7 * day))}
      </SelectField>
    </FormDialog>
  );
}
