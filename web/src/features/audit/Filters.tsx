import { keepPreviousData } from "@tanstack/react-query";
import { Field, SelectField, TextField } from "@/components/Form";
import { options, SearchParam } from "@/components/Inputs";
import { Suggestions } from "@/components/Suggestions";
import { useParam } from "@/lib/address";
import { api, type Schemas } from "@/lib/api";
import { useDebounced } from "@/lib/debounce";

export const outcomes = { started: "neutral", succeeded: "good", denied: "bad", refused: "warn", failed: "bad" } as const;

/** A time of day on a date of the reader's calendar, if that is a date. */
const instant = (date: string, time: string) => (Date.parse(`${date}T${time}`) ? new Date(`${date}T${time}`).toISOString() : undefined);

// The names of users and workspaces have no capitals.
const useName = (parameter: string) => useDebounced(useParam(parameter)[0].trim().toLowerCase());

/** The filter that the address holds, as the API takes it. */
export function useFilter() {
  const [[action], [outcome], [since], [until]] = [useParam("action"), useParam("outcome"), useParam("since"), useParam("until")];
  return {
    user: useName("actor"),
    workspace: useName("workspace"),
    action,
    outcome: Object.hasOwn(outcomes, outcome) ? (outcome as Schemas["Event"]["outcome"]) : undefined,
    since: instant(since, "00:00"),
    until: instant(until, "23:59:59.999"),
  };
}

const searching = (name: string) =>
  [{ params: { query: { search: name.slice(0, 100), limit: 20 } } }, { placeholderData: keepPreviousData }] as const;

export function Filters() {
  const [[outcome, setOutcome], [since, setSince], [until, setUntil]] = [useParam("outcome"), useParam("since"), useParam("until")];
  const users = api.useQuery("get", "/users", ...searching(useName("actor"))).data?.items;
  const workspaces = api.useQuery("get", "/workspaces", ...searching(useName("workspace"))).data?.items;
  return (
    <div role="search" className="grid grid-cols-2 items-end gap-3 md:grid-cols-3 xl:grid-cols-6">
      <NameFilter name="actor" label="User" names={users?.map(({ username }) => username)} />
      <NameFilter name="workspace" label="Workspace" names={workspaces?.map(({ name }) => name)} />
      <ActionFilter />
      <SelectField label="Outcome" value={outcome} onChange={({ target }) => setOutcome(target.value)}>
        <option value="">Any</option>
        {options(Object.keys(outcomes))}
      </SelectField>
      <TextField label="From" type="date" defaultValue={since} onChange={({ target }) => setSince(target.value)} />
      <TextField label="To" type="date" defaultValue={until} onChange={({ target }) => setUntil(target.value)} />
    </div>
  );
}

/** It takes any name, since the log outlasts users and workspaces. */
function NameFilter({ name, label, names }: { name: string; label: string; names?: string[] }) {
  return (
    <Field label={label}>
      {({ id }) => (
        <Suggestions names={names}>
          {(list) => <SearchParam {...{ id, name, label, list }} maxLength={128} placeholder="Any" className="w-full" />}
        </Suggestions>
      )}
    </Field>
  );
}

function ActionFilter() {
  const [action, setAction] = useParam("action");
  const actions = api.useQuery("get", "/audit/actions").data?.items ?? [];
  const unlisted = action && !actions.some(({ name }) => name === action);
  return (
    <SelectField label="Action" value={action} onChange={({ target }) => setAction(target.value)}>
      <option value="">Any</option>
      {unlisted && <option>{action}</option>}
      {actions.map(({ name, summary }) => (
        <option key={name} title={summary}>
          {name}
        </option>
      ))}
    </SelectField>
  );
}
