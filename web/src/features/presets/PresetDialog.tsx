import { useState, type ReactElement } from "react";
import { FormDialog } from "@/components/Dialog";
import { Findings } from "@/components/Findings";
import { Field, plainFailure, SelectField, TextField, type Fields } from "@/components/Form";
import { options } from "@/components/Inputs";
import { Notice } from "@/components/Tone";
import { YamlEditor } from "@/components/YamlEditor";
import { api, body, client, problemOf, type Schemas } from "@/lib/api";
import { ifUnchanged } from "@/lib/version";
import { listOf } from "@/lib/words";

interface Props {
  chart: string;
  preset?: Schemas["Preset"];
  trigger: ReactElement;
  onSaved: (preset: Schemas["SavedPreset"]) => void;
}

export function PresetDialog({ chart, preset, trigger, onSaved }: Props) {
  const save = (field: Fields) =>
    body(
      client.PUT("/presets/{preset}", {
        params: {
          path: { preset: preset?.name ?? field("name") },
          query: { chart, version: field("version") || undefined },
          header: ifUnchanged(field("etag")),
        },
        body: { description: field("description"), valuesYaml: field("valuesYaml"), defaultIn: listOf(field("defaultIn")) },
      }),
    );
  return (
    <FormDialog
      wide
      trigger={trigger}
      title={preset ? `Edit ${preset.name}` : "New preset"}
      description={`For ${chart}. Berth checks it against the chart before saving.`}
      action="Save"
      etag={preset?.etag}
      onSubmit={save}
      onDone={onSaved}
      failure={refusal}
    >
      {!preset && <TextField name="name" label="Name" placeholder="small" required />}
      <TextField name="description" label="Purpose" defaultValue={preset?.description} />
      <ValuesField initial={preset?.valuesYaml ?? ""} />
      <div className="grid gap-4 sm:grid-cols-2">
        <TextField
          name="defaultIn"
          label="Default in"
          hint="Workspaces, separated by commas."
          defaultValue={preset?.defaultIn?.join(", ")}
        />
        <VersionField chart={chart} />
      </div>
    </FormDialog>
  );
}

function refusal(error: unknown) {
  const findings = problemOf(error)?.report?.findings;
  if (!findings) return plainFailure(error);
  return (
    <>
      <Notice tone="bad">The preset was not saved, because of these values.</Notice>
      <Findings findings={findings} />
    </>
  );
}

function ValuesField({ initial }: { initial: string }) {
  const [text, setText] = useState(initial);
  return (
    <Field name="valuesYaml" label="Values" hint="Every user can read them, so leave passwords out.">
      {({ id, name }) => (
        <>
          <input type="hidden" id={id} name={name} value={text} />
          <YamlEditor label="Values" text={text} onChange={setText} className="h-52 overflow-clip rounded-md border border-edge" />
        </>
      )}
    </Field>
  );
}

function VersionField({ chart }: { chart: string }) {
  const { data } = api.useQuery("get", "/charts/versions", { params: { query: { chart, limit: 500 } } });
  return (
    <SelectField name="version" label="Check against" hint="The preset is offered for every version.">
      <option value="">The newest version</option>
      {options(data?.items.map(({ version }) => version) ?? [])}
    </SelectField>
  );
}
