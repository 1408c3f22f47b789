import { keepPreviousData } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { Field, SelectField, TextField } from "@/components/Form";
import { options, SearchParam } from "@/components/Inputs";
import { Card, Page } from "@/components/Layout";
import { Empty } from "@/components/States";
import { PagedTable } from "@/components/Table";
import { Time } from "@/components/Time";
import { Badge } from "@/components/Tone";
import { usePage, useParam } from "@/lib/address";
import { api, type Schemas } from "@/lib/api";
import { useDebounced } from "@/lib/debounce";

type Event = Schemas["Event"];

const outcomes = { started: "neutral", succeeded: "good", denied: "bad", refused: "warn", failed: "bad" } as const;

/** A time of day on a date of the reader's calendar, if that is a date. */
const instant = (date: string, time: string) => (Date.parse(`${date}T${time}`) ? new Date(`${date}T${time}`).toISOString() : undefined);

const useTyped = (name: string) => useDebounced(useParam(name)[0]);

export function Audit() {
  const [[outcome, setOutcome], [since, setSince], [until, setUntil]] = [useParam("outcome"), useParam("since"), useParam("until")];
  const query = {
    actor: useTyped("actor"),
    action: useTyped("action"),
    workspace: useTyped("workspace"),
    outcome: outcome in outcomes ? (outcome as Event["outcome"]) : undefined,
    since: instant(since, "00:00"),
    until: instant(until, "23:59:59.999"),
    ...usePage(),
  };
  const events = api.useQuery("get", "/audit", { params: { query } }, { placeholderData: keepPreviousData });
  return (
    <Page title="Audit log" lead="Every change, and every request that was denied.">
      <div role="search" className="grid grid-cols-2 items-end gap-3 md:grid-cols-3 xl:grid-cols-6">
        <Filter name="actor" label="User" />
        <Filter name="action" label="Action" />
        <Filter name="workspace" label="Workspace" />
        <SelectField label="Outcome" value={outcome} onChange={({ target }) => setOutcome(target.value)}>
          <option value="">Any</option>
          {options(Object.keys(outcomes))}
        </SelectField>
        <TextField label="From" type="date" defaultValue={since} onChange={({ target }) => setSince(target.value)} />
        <TextField label="To" type="date" defaultValue={until} onChange={({ target }) => setUntil(target.value)} />
      </div>
      <Card flush>
        <PagedTable
          label="Audit log"
          query={events}
          rowKey={({ id }) => id}
          empty={
            <Empty icon={SearchX} title="No event matches">
              Users, actions and workspaces are matched by their whole names.
            </Empty>
          }
          columns={[
            { title: "Action", cell: ({ action }) => <Only name="action" value={action} /> },
            {
              title: "User",
              cell: ({ actor, address }) => (
                <span title={address}>{actor ? <Only name="actor" value={actor} /> : address ? "A visitor" : "Berth"}</span>
              ),
            },
            { title: "Target", muted: true, cell: (event) => <Target event={event} /> },
            { title: "Outcome", cell: ({ outcome }) => <Badge tone={outcomes[outcome]}>{outcome}</Badge> },
            { title: "When", muted: true, cell: ({ time }) => <Time absolute at={time} /> },
          ]}
        />
      </Card>
    </Page>
  );
}

function Filter({ name, label }: { name: string; label: string }) {
  return <Field label={label}>{({ id }) => <SearchParam {...{ id, name, label }} placeholder="Any" className="w-full" />}</Field>;
}

/** A name that narrows the log to itself, since the filters want whole names. */
function Only({ name, value }: { name: string; value: string }) {
  const [, set] = useParam(name);
  return (
    <button
      type="button"
      title={`Show only ${value}`}
      className="min-h-6 text-left hover:underline md:whitespace-nowrap"
      onClick={() => set(value)}
    >
      {value}
    </button>
  );
}

function Target({ event: { target, details = {} } }: { event: Event }) {
  return (
    <div className="wrap-anywhere">
      <code className="text-xs text-ink">{target}</code>
      <p className="text-xs">
        {Object.entries(details)
          .map(([key, value]) => `${key}: ${value}`)
          .join(" · ")}
      </p>
    </div>
  );
}
