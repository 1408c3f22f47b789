import { useMemo, useState } from "react";
import { severityTones } from "@/components/Findings";
import { FileButton, Select } from "@/components/Inputs";
import { YamlEditor } from "@/components/YamlEditor";
import type { Schemas } from "@/lib/api";
import { sentence } from "@/lib/words";
import { keysAfter } from "./completion";
import { pathText } from "@/lib/tree";
import { Repeats } from "./Repeats";
import type { ViewProps } from "./Values";

function remarksOf(findings: Schemas["Finding"][]) {
  return findings.flatMap(({ severity, message, values = [] }) =>
    values
      .filter(({ layer }) => layer === "valuesYaml")
      .map(({ line = 1 }) => ({ line, tone: severityTones[severity], text: sentence(message) })),
  );
}

const height = "h-[max(20rem,100dvh-24rem)]";

export function ValuesEditor({ fields, layers, text, report, focus, onChange }: ViewProps) {
  const remarks = useMemo(() => remarksOf(report?.findings ?? []), [report]);
  const reveal = useMemo(() => (focus?.layer === "valuesYaml" && focus.line ? { line: focus.line } : undefined), [focus]);
  const onText = (valuesYaml: string) => onChange({ valuesYaml });
  return (
    <>
      <YamlEditor
        label="Your values"
        hint="# Only what you change goes here. Start typing a key, or press Ctrl+Space."
        className={height}
        suggest={(before) => keysAfter(before, fields, layers.below)}
        onChange={onText}
        {...{ text, remarks, reveal }}
      />
      <div className="flex flex-wrap items-center justify-between gap-2 border-t px-3 py-2">
        <FileButton onText={onText}>Replace with a file</FileButton>
        <Repeats text={text} below={layers.below} onChange={onText} />
      </div>
    </>
  );
}

/** The values.yaml of the chart, or of one of its subcharts. */
export function DefaultsViewer({ layers: { chart } }: ViewProps) {
  const [shown, setShown] = useState("");
  const named = chart.charts.map(({ mount, text }) => ({ name: pathText(mount), text }));
  const { name, text } = named.find(({ name }) => name === shown) ?? named[0] ?? { name: "", text: "" };
  return (
    <>
      {named.length > 1 && (
        <div className="border-b px-4 py-3 sm:px-5">
          <Select aria-label="Chart or subchart" value={name} onChange={({ target }) => setShown(target.value)}>
            {named.map(({ name }) => (
              <option key={name} value={name}>
                {name ? `Subchart ${name}` : "The chart itself"}
              </option>
            ))}
          </Select>
        </div>
      )}
      <YamlEditor key={name} label="Chart defaults" text={text} className={height} />
    </>
  );
}
