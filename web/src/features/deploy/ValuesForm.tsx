import { FileWarning, SlidersHorizontal } from "lucide-react";
import { useMemo, useState } from "react";
import { Button } from "@/components/Button";
import { SearchInput } from "@/components/Inputs";
import { Empty } from "@/components/States";
import { useParam } from "@/lib/address";
import { count, sentence } from "@/lib/words";
import { readValues } from "@/lib/yaml/source";
import { leavesOf, sizingOf, withKeysOf, type Field } from "./fields";
import { FormContext } from "./form";
import { stackOf } from "./layers";
import { Grid, Group, Some } from "./ValueGroup";
import type { ViewProps } from "./Values";

const maxMatches = 40;
const longForm = 80;

export function ValuesForm({ cluster, fields: listed, layers, text, unapplied = {}, report, focus, onChange }: ViewProps) {
  const [, setView] = useParam("view");
  const [search, setSearch] = useState({ text: "", focus });
  const wanted = search.focus === focus ? search.text : "";
  const { source, error } = useMemo(() => readValues(text), [text]);
  const stack = useMemo(() => stackOf(layers, source), [layers, source]);
  const fields = useMemo(() => withKeysOf(listed, stack.given), [listed, stack]);
  // A long form leads with what most people came to change.
  const sizing = useMemo(() => (leavesOf(listed).length > longForm ? sizingOf(listed, layers.below) : []), [listed, layers]);

  const toYaml = <Button onClick={() => setView("yaml")}>Edit the YAML</Button>;
  if (error) {
    return (
      <Empty icon={FileWarning} title="The form cannot read the YAML" action={toYaml}>
        {sentence(error)}
      </Empty>
    );
  }
  if (fields.length === 0) return <Empty icon={SlidersHorizontal} title="This chart lists no values" action={toYaml} />;

  const findings = report?.findings ?? [];
  return (
    <FormContext value={{ cluster, stack, unapplied, focus, findings, onChange }}>
      <div className="border-b px-4 py-3 sm:px-5">
        <SearchInput
          label="Find a value"
          className="w-full"
          value={wanted}
          onChange={({ target }) => setSearch({ text: target.value, focus })}
        />
      </div>
      {wanted.trim() ? <Matches fields={fields} search={wanted.trim().toLowerCase()} /> : <Sections {...{ fields, sizing }} />}
    </FormContext>
  );
}

function Matches({ fields, search }: { fields: Field[]; search: string }) {
  const found = leavesOf(fields).filter(({ id, title, description }) => `${id} ${title} ${description}`.toLowerCase().includes(search));
  return (
    <div className="space-y-4 p-4 sm:p-5">
      <p role="status" className="text-muted">
        {count(found.length, "value")} found{found.length > maxMatches && `; these are the first ${maxMatches}`}.
      </p>
      <Grid fields={found.slice(0, maxMatches)} withPaths />
    </div>
  );
}

/** The top level's maps are sections. Its other values share one, which stands where the first of them does. */
function Sections({ fields, sizing }: { fields: Field[]; sizing: Field[] }) {
  const loose = fields.filter(({ kind }) => kind !== "group");
  const general: Field = { path: [], id: "", title: "General", description: "", kind: "group", choices: [], children: loose };
  const sections = fields.flatMap((field) => (field.kind === "group" ? field : field === loose[0] ? general : []));
  return (
    <div className="divide-y">
      {sizing.length > 0 && (
        <div role="group" aria-label="Size" className="space-y-3 px-4 pt-3 pb-5 sm:px-5">
          <p className="font-semibold">Size</p>
          <Grid fields={sizing} />
        </div>
      )}
      <Some fields={sections} noun="section">
        {(section, index) => (
          <Group key={section.id} field={section} unfolded={sizing.length === 0 && (index < 2 || section.id === "resources")} />
        )}
      </Some>
    </div>
  );
}
