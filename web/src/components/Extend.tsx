import { CalendarClock } from "lucide-react";
import { useState } from "react";
import { client, queries } from "@/lib/api";
import { day, lifetimeChoices, lifetimeLabel } from "@/lib/lifetime";
import { useWorkspace } from "@/lib/workspace";
import { Button } from "./Button";
import { FormDialog } from "./Dialog";
import { fieldErrors, SelectField, type Fields } from "./Form";
import { Checkbox } from "./Inputs";
import { Facts } from "./Layout";
import { Expiry } from "./Status";
import { Time, useNow } from "./Time";

export const lifetimeOptions = (choices: number[]) =>
  choices.map((seconds) => (
    <option key={seconds} value={seconds}>
      {lifetimeLabel(seconds)}
    </option>
  ));

/** Moves an instance's expiry, within the workspace's maximum. */
export function Extend({ name, expiresAt }: { name: string; expiresAt?: string }) {
  const { name: workspace } = useWorkspace();
  const verb = expiresAt ? "Extend" : "Set an end";
  async function extend(field: Fields) {
    if (!field("lifetime")) return;
    const request = { lifetime: `${field("lifetime")}s`, onlyLater: !field("sooner") };
    await client
      .POST("/workspaces/{workspace}/instances/{name}/extend", { params: { path: { workspace, name } }, body: request })
      .catch((error: unknown) => {
        // Someone else has moved the end, which the dialog then shows.
        if (fieldErrors(error).lifetime) void queries.invalidateQueries();
        throw error;
      });
  }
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
      startsFrom={expiresAt ?? ""}
      onSubmit={extend}
    >
      <NewEnd expiresAt={expiresAt} />
    </FormDialog>
  );
}

function NewEnd({ expiresAt }: { expiresAt?: string }) {
  const { name: workspace, lifetimeSeconds = 0, maxLifetimeSeconds = 0 } = useWorkspace();
  const now = useNow();
  const usual = lifetimeSeconds || maxLifetimeSeconds || 7 * day;
  // The clock moves in steps of ten seconds, and may be that far behind.
  const isSooner = (seconds: number) => seconds > 0 && expiresAt !== undefined && now + (seconds + 10) * 1000 < Date.parse(expiresAt);
  const [chosen, setChosen] = useState(isSooner(usual) ? "" : String(usual));
  const [choices, seconds] = [lifetimeChoices(maxLifetimeSeconds, usual), Number(chosen)];
  const sooner = choices.filter(isSooner);
  return (
    <>
      <Facts
        of={{
          "Present end": expiresAt ? (
            <>
              <Time absolute at={expiresAt} /> (<Expiry at={expiresAt} />)
            </>
          ) : (
            "None"
          ),
          "New end": chosen && (seconds ? <Time absolute at={now + seconds * 1000} /> : "None"),
        }}
      />
      <SelectField
        name="lifetime"
        label="Time from now"
        value={chosen}
        onChange={({ target }) => setChosen(target.value)}
        hint={maxLifetimeSeconds > 0 && `${workspace} allows ${lifetimeLabel(maxLifetimeSeconds)} at most.`}
      >
        {sooner.length > 0 && <optgroup label="Sooner than the present end">{lifetimeOptions(sooner)}</optgroup>}
        {expiresAt && <option value="">Keep the present end</option>}
        {lifetimeOptions(choices.filter((choice) => !isSooner(choice)))}
      </SelectField>
      {isSooner(seconds) && <Checkbox name="sooner" required label="Stop it sooner than its present end" />}
    </>
  );
}
