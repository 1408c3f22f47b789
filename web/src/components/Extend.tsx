import { CalendarClock } from "lucide-react";
import { client } from "@/lib/api";
import { day, lifetimeChoices, lifetimeLabel } from "@/lib/lifetime";
import { useWorkspace } from "@/lib/workspace";
import { Button } from "./Button";
import { FormDialog } from "./Dialog";
import { SelectField } from "./Form";

export const lifetimeOptions = (choices: number[]) =>
  choices.map((seconds) => (
    <option key={seconds} value={seconds}>
      {lifetimeLabel(seconds)}
    </option>
  ));

/** Moves an instance's expiry, within the workspace's maximum. */
export function Extend({ name, verb = "Extend" }: { name: string; verb?: string }) {
  const { name: workspace, lifetimeSeconds = 0, maxLifetimeSeconds = 0 } = useWorkspace();
  const usual = lifetimeSeconds || maxLifetimeSeconds || 7 * day;
  return (
    <FormDialog
      trigger={
        <Button small aria-label={`${verb}: ${name}`}>
          <CalendarClock /> {verb}
        </Button>
      }
      title={`When should ${name} stop?`}
      description="Stopping frees its CPUs and GPUs, and keeps its data."
      action="Save"
      onSubmit={(field) =>
        client.POST("/workspaces/{workspace}/instances/{name}/extend", {
          params: { path: { workspace, name } },
          body: { lifetime: `${field("lifetime")}s` },
        })
      }
    >
      <SelectField
        name="lifetime"
        label="Time from now"
        defaultValue={usual}
        hint={maxLifetimeSeconds > 0 && `${workspace} allows ${lifetimeLabel(maxLifetimeSeconds)} at most.`}
      >
        {lifetimeOptions(lifetimeChoices(maxLifetimeSeconds, usual))}
      </SelectField>
    </FormDialog>
  );
}
