import { lifetimeOptions } from "@/components/Extend";
import { SelectField, TextField } from "@/components/Form";
import { options } from "@/components/Inputs";
import { Card } from "@/components/Layout";
import { api, type Schemas } from "@/lib/api";
import { useVersions } from "@/lib/charts";
import { useDebounced } from "@/lib/debounce";
import { lifetimeChoices } from "@/lib/lifetime";
import { useWorkspace } from "@/lib/workspace";
import type { Draft } from "./draft";

/** Why a new instance cannot have this name. To the server's check, a name that is taken would mean an upgrade. */
export function useNameFault(name: string | undefined) {
  const { name: workspace } = useWorkspace();
  const search = useDebounced(name, 150);
  const params = { path: { workspace }, query: { search, limit: 500 } };
  const { data } = api.useQuery("get", "/workspaces/{workspace}/instances", { params }, { enabled: Boolean(search), gcTime: 0 });
  if (name === "") return "give it a name";
  return data?.items.some((instance) => instance.name === name) ? `${workspace} already has an instance of this name` : undefined;
}

interface TargetProps {
  chart: string;
  version: string;
  presets: Schemas["Preset"][];
  draft: Draft;
  instance?: Schemas["Instance"];
  errors: Partial<Record<string, string>>;
  onChange: (change: Partial<Draft>) => void;
}

/** What is deployed and where: all of the request but its values. */
export function Target({ chart, version, presets, draft, instance, errors, onChange }: TargetProps) {
  const { bindings, lifetimeSeconds = 0, maxLifetimeSeconds = 0 } = useWorkspace();
  const versions = useVersions(chart, version);
  const usualLifetime = lifetimeSeconds || maxLifetimeSeconds;
  const bind = (key: "name" | "cluster" | "version" | "preset" | "lifetime") => ({
    value: draft[key],
    error: errors[key],
    onChange: ({ target }: { target: { value: string } }) => onChange({ [key]: target.value }),
  });
  const presetGone = draft.preset !== "" && !presets.some(({ name }) => name === draft.preset);
  return (
    <Card>
      <div className="grid grid-cols-[repeat(auto-fit,minmax(7.5rem,1fr))] gap-4 sm:*:only:max-w-[calc(50%-0.5rem)]">
        {!instance && <TextField label="Name" maxLength={53} {...bind("name")} />}
        {!instance && bindings.length > 1 && (
          <SelectField label="Cluster" {...bind("cluster")}>
            {options(bindings.map(({ cluster }) => cluster))}
          </SelectField>
        )}
        <SelectField label="Version" {...bind("version")} value={version} hint={instance && `It has ${instance.version} now.`}>
          {options(versions)}
        </SelectField>
        {(presets.length > 0 || presetGone) && (
          <SelectField label="Preset" hint={presets.find(({ name }) => name === draft.preset)?.description} {...bind("preset")}>
            <option value="">None</option>
            {options([...presets.map(({ name }) => name), ...(presetGone ? [draft.preset] : [])])}
          </SelectField>
        )}
        {!instance && (
          <SelectField label="Stop after" {...bind("lifetime")} value={draft.lifetime || String(usualLifetime)}>
            {lifetimeOptions(lifetimeChoices(maxLifetimeSeconds, usualLifetime))}
          </SelectField>
        )}
      </div>
    </Card>
  );
}
