import { useMemo } from "react";
import { Button } from "@/components/Button";
import { severityTones } from "@/components/Findings";
import { FileButton } from "@/components/Inputs";
import { YamlEditor } from "@/components/YamlEditor";
import type { Schemas } from "@/lib/api";
import { useDebounced } from "@/lib/debounce";
import { count, sentence } from "@/lib/words";
import { keysAfter } from "./completion";
import { edit, readValues } from "./document";
import { same, settings, valueAt } from "@/lib/tree";
import type { ViewProps } from "./Values";

function remarksOf(findings: Schemas["Finding"][]) {
  return findings.flatMap(({ severity, message, values = [] }) =>
    values
      .filter(({ layer }) => layer === "valuesYaml")
      .map(({ line = 1 }) => ({ line, tone: severityTones[severity], text: sentence(message) })),
  );
}

const height = "h-[max(20rem,100dvh-24rem)]";

export function ValuesEditor({
  details,
  fields,
  below,
  text,
  report,
  focus,
  onChange,
  showDefaults,
}: ViewProps & { showDefaults: boolean }) {
  const remarks = useMemo(() => remarksOf(report?.findings ?? []), [report]);
  const reveal = useMemo(() => (focus?.layer === "valuesYaml" && focus.line ? { line: focus.line } : undefined), [focus]);
  // Parsing a long file takes too long to do on each key.
  const settled = useDebounced(text, 700);
  const repeats = useMemo(
    () => settings(readValues(settled).values).filter(({ path, value }) => same(value, valueAt(below, path))),
    [settled, below],
  );

  if (showDefaults) return <YamlEditor key="defaults" label="Chart defaults" text={details.valuesYaml} className={height} />;
  return (
    <>
      <YamlEditor
        key="values"
        label="Your values"
        hint="# Only what you change goes here. Start typing a key, or press Ctrl+Space."
        className={height}
        suggest={(before) => keysAfter(before, fields, below)}
        {...{ text, onChange, remarks, reveal }}
      />
      <div className="flex flex-wrap items-center justify-between gap-2 border-t px-3 py-2">
        <FileButton onText={onChange}>Replace with a file</FileButton>
        {repeats.length > 0 && settled === text && (
          <Button
            small
            look="quiet"
            onClick={() =>
              onChange(
                edit(
                  text,
                  below,
                  repeats.map(({ path }) => ({ path, value: undefined })),
                ),
              )
            }
          >
            Remove {count(repeats.length, "value")} equal to the defaults
          </Button>
        )}
      </div>
    </>
  );
}
