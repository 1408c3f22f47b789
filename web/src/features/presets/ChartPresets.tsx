import { Plus, SlidersHorizontal } from "lucide-react";
import { useState } from "react";
import { Button } from "@/components/Button";
import { Findings } from "@/components/Findings";
import { InUseRemoval } from "@/components/InUseRemoval";
import { Card } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { Table } from "@/components/Table";
import { Notice } from "@/components/Tone";
import { client, type Schemas } from "@/lib/api";
import { usePresets } from "@/lib/charts";
import { ifUnchanged } from "@/lib/version";
import { sentence } from "@/lib/words";
import { PresetDialog } from "./PresetDialog";

export function ChartPresets({ chart }: { chart: string }) {
  const presets = usePresets(chart);
  const [saved, setSaved] = useState<Schemas["SavedPreset"]>();
  const create = (
    <Button look="primary">
      <Plus /> New preset
    </Button>
  );
  return (
    <Card flush title={chart} actions={<PresetDialog chart={chart} trigger={create} onSaved={setSaved} />}>
      {saved && presets.data?.items.some(({ etag }) => etag === saved.etag) && <Saved preset={saved} />}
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
                      onSaved={setSaved}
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

/** What the check of the last save found. */
function Saved({ preset: { name, checkedVersion, unchecked, findings } }: { preset: Schemas["SavedPreset"] }) {
  const outcome = findings.length > 0 ? "Some of its values are probably not as meant." : "Nothing wrong was found.";
  return (
    <div className="space-y-4 border-b p-4 sm:px-5">
      {unchecked ? (
        <Notice tone="warn" title={`Saved ${name} without a check`}>
          {sentence(unchecked)}
        </Notice>
      ) : (
        <Notice tone={findings.length > 0 ? "warn" : "good"} title={`Saved ${name}`}>
          {checkedVersion && `It was checked against version ${checkedVersion}. `}
          {outcome}
        </Notice>
      )}
      <Findings findings={findings} />
    </div>
  );
}
