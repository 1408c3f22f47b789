import { keepPreviousData } from "@tanstack/react-query";
import { Plus, SlidersHorizontal } from "lucide-react";
import { useState, type ReactElement } from "react";
import { Link } from "react-router";
import { Button } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { Field, TextField, type Fields } from "@/components/Form";
import { SearchParam } from "@/components/Inputs";
import { InUseRemoval } from "@/components/InUseRemoval";
import { Card, Page } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { Table } from "@/components/Table";
import { YamlEditor } from "@/components/YamlEditor";
import { useParam, withQuery } from "@/lib/address";
import { api, client, type Schemas } from "@/lib/api";
import { usePresets } from "@/lib/charts";
import { useDebounced } from "@/lib/debounce";
import { ifUnchanged } from "@/lib/version";
import { listOf } from "@/lib/words";

export function Presets() {
  const [[asked], search] = [useParam("chart"), useDebounced(useParam("search")[0], 200)];
  const charts = api.useQuery("get", "/charts", { params: { query: { search, limit: 50 } } }, { placeholderData: keepPreviousData });
  const chart = asked || charts.data?.items[0]?.chart;
  return (
    <Page title="Presets" lead="Named values for a chart, such as small and large. Changing one alters no instance until its next upgrade.">
      <div className="grid items-start gap-5 md:grid-cols-[17rem_minmax(0,1fr)]">
        <Card flush actions={<SearchParam label="Search charts" className="w-full" />}>
          <Loaded query={charts}>
            {({ items, next }) => (
              <nav aria-label="Charts" className="max-h-96 overflow-y-auto p-2">
                {items.map((item) => (
                  <Link
                    key={item.chart}
                    to={withQuery("/admin/presets", { chart: item.chart, search })}
                    aria-current={item.chart === chart}
                    className="block rounded-md px-3 py-2 font-medium text-muted hover:bg-sunken aria-[current=true]:bg-accent-soft aria-[current=true]:text-accent"
                  >
                    {item.chart}
                  </Link>
                ))}
                {(items.length === 0 || next) && (
                  <p className="px-3 py-2 text-muted">{next ? "Search to find more." : "No charts found."}</p>
                )}
              </nav>
            )}
          </Loaded>
        </Card>
        {chart && <ChartPresets chart={chart} />}
      </div>
    </Page>
  );
}

function ChartPresets({ chart }: { chart: string }) {
  const presets = usePresets(chart);
  const create = (
    <Button look="primary">
      <Plus /> New preset
    </Button>
  );
  return (
    <Card flush title={chart} actions={<PresetDialog chart={chart} trigger={create} />}>
      <Loaded query={presets}>
        {({ items }) => (
          <Table
            label="Presets"
            rows={items}
            rowKey={({ name }) => name}
            empty={<Empty icon={SlidersHorizontal} title="This chart has no presets" />}
            columns={[
              { title: "Name", cell: ({ name }) => name },
              { title: "Purpose", muted: true, cell: ({ description }) => description },
              { title: "Default in", muted: true, cell: ({ defaultIn }) => defaultIn?.join(", ") },
              {
                title: "Actions",
                actions: true,
                cell: (preset) => (
                  <>
                    <PresetDialog
                      {...{ chart, preset }}
                      trigger={
                        <Button small look="quiet" aria-label={`Edit ${preset.name}`}>
                          Edit
                        </Button>
                      }
                    />
                    <InUseRemoval
                      verb="Delete"
                      name={preset.name}
                      loss="Its values are lost. Instances that use it keep running, and need another preset, or none, at their next upgrade."
                      etag={preset.etag}
                      remove={(query, etag) =>
                        client.DELETE("/presets/{preset}", {
                          params: { path: { preset: preset.name }, query: { chart, ...query }, header: ifUnchanged(etag) },
                        })
                      }
                    />
                  </>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function PresetDialog({ chart, preset, trigger }: { chart: string; preset?: Schemas["Preset"]; trigger: ReactElement }) {
  const save = (field: Fields) =>
    client.PUT("/presets/{preset}", {
      params: { path: { preset: preset?.name ?? field("preset") }, query: { chart }, header: ifUnchanged(field("etag")) },
      body: { description: field("description"), valuesYaml: field("valuesYaml"), defaultIn: listOf(field("defaultIn")) },
    });
  return (
    <FormDialog
      wide
      trigger={trigger}
      title={preset ? `Edit ${preset.name}` : "New preset"}
      description={`For ${chart}.`}
      action="Save"
      etag={preset?.etag}
      onSubmit={save}
    >
      {!preset && <TextField name="preset" label="Name" placeholder="small" required />}
      <TextField name="description" label="Purpose" defaultValue={preset?.description} />
      <ValuesField initial={preset?.valuesYaml ?? ""} />
      <TextField name="defaultIn" label="Default in" hint="Workspaces, separated by commas." defaultValue={preset?.defaultIn?.join(", ")} />
    </FormDialog>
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
