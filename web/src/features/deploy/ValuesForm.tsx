import clsx from "clsx";
import { ChevronRight, FileWarning, SlidersHorizontal } from "lucide-react";
import { useMemo, useState } from "react";
import { Button } from "@/components/Button";
import { SearchInput } from "@/components/Inputs";
import { Empty } from "@/components/States";
import { Badge } from "@/components/Tone";
import { useParam } from "@/lib/address";
import { count, sentence } from "@/lib/words";
import { edit, parse, readValues } from "./document";
import { leavesOf, sizingOf, type Field } from "./fields";
import { FormContext, useForm } from "./form";
import { isWithin, valueAt } from "@/lib/tree";
import { ValueField } from "./ValueField";
import type { ViewProps } from "./Values";

const maxMatches = 40;
const longForm = 80;
const longText = 10_000;

export function ValuesForm({ cluster, fields, below, text, report, focus, onChange }: ViewProps) {
  const [, setView] = useParam("view");
  const [search, setSearch] = useState({ text: "", focus });
  const wanted = search.focus === focus ? search.text : "";
  const document = useMemo(() => parse(text), [text]);
  const { values: own, error } = useMemo(() => readValues(document), [document]);

  const toYaml = <Button onClick={() => setView("yaml")}>Edit the YAML</Button>;
  if (error) {
    return (
      <Empty icon={FileWarning} title="The form cannot read the YAML" action={toYaml}>
        {sentence(error)}
      </Empty>
    );
  }
  if (fields.length === 0) return <Empty icon={SlidersHorizontal} title="This chart lists no values" action={toYaml} />;

  const set = (path: string[], value: unknown) => onChange(edit(text, below, [{ path, value }]));
  return (
    <FormContext value={{ cluster, document, long: text.length > longText, own, below, focus, set, findings: report?.findings ?? [] }}>
      <div className="border-b px-4 py-3 sm:px-5">
        <SearchInput
          label="Find a value"
          className="w-full"
          value={wanted}
          onChange={({ target }) => setSearch({ text: target.value, focus })}
        />
      </div>
      {wanted.trim() ? <Matches fields={fields} search={wanted.trim().toLowerCase()} /> : <Sections fields={fields} />}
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
function Sections({ fields }: { fields: Field[] }) {
  const loose = fields.filter(({ kind }) => kind !== "group");
  const general: Field = { path: [], id: "", title: "General", description: "", kind: "group", choices: [], children: loose };
  const sections = fields.flatMap((field) => (field.kind === "group" ? field : field === loose[0] ? general : []));
  // A long form leads with what most people came to change.
  const { below } = useForm();
  const sizing = useMemo(() => (leavesOf(fields).length > longForm ? sizingOf(fields, below) : []), [fields, below]);
  return (
    <div className="divide-y">
      {sizing.length > 0 && (
        <div role="group" aria-label="Size" className="space-y-3 px-4 pt-3 pb-5 sm:px-5">
          <p className="font-semibold">Size</p>
          <Grid fields={sizing} />
        </div>
      )}
      {sections.map((section, index) => (
        <Group key={section.id} field={section} unfolded={sizing.length === 0 && (index < 2 || section.id === "resources")} />
      ))}
    </div>
  );
}

function Group({ field, unfolded = false, nested }: { field: Field; unfolded?: boolean; nested?: boolean }) {
  const { own, findings, focus } = useForm();
  const holds = (path: string) => field.children.some(({ id }) => isWithin(path, id));
  const changed = leavesOf(field.children).filter(({ path }) => valueAt(own, path) !== undefined).length;
  const faults = findings.filter(({ severity, values }) => severity !== "note" && values?.some(({ path }) => holds(path)));
  const [open, setOpen] = useState(unfolded || (changed > 0 && changed < maxMatches));

  // A group opens when a finding or a click points into it, and then stays as the user leaves it.
  const pointer = focus && holds(focus.path) ? focus : faults[0]?.code;
  const [followed, setFollowed] = useState<typeof pointer>();
  if (pointer !== followed) {
    setFollowed(pointer);
    if (pointer) setOpen(true);
  }

  return (
    <div role="group" aria-label={field.title} className={clsx(nested && "col-span-full rounded-lg border")}>
      <button
        type="button"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
        className={clsx(
          "flex w-full items-center gap-2 text-left -outline-offset-2",
          nested ? "rounded-lg px-3 py-2 font-medium" : "px-4 py-3 font-semibold sm:px-5",
        )}
      >
        <span className="min-w-0 grow">{field.title}</span>
        {faults.length > 0 && <Badge tone={faults[0]?.severity === "error" ? "bad" : "warn"}>{count(faults.length, "finding")}</Badge>}
        {changed > 0 && <Badge tone="accent">{changed} changed</Badge>}
        <ChevronRight className={clsx("text-muted motion-safe:transition-transform", open && "rotate-90")} />
      </button>
      {open && (
        <div className={clsx("space-y-3", nested ? "px-3 pb-3" : "px-4 pb-5 sm:px-5")}>
          {field.description && <p className="text-code text-muted">{field.description}</p>}
          <Grid fields={field.children} />
        </div>
      )}
    </div>
  );
}

function Grid({ fields, withPaths }: { fields: Field[]; withPaths?: boolean }) {
  const groups = fields.filter(({ kind }) => kind === "group");
  return (
    <div className="grid gap-4 sm:grid-cols-2">
      {fields.map((field) => field.kind !== "group" && <ValueField key={field.id} field={field} withPath={withPaths} />)}
      {groups.map((field) => (
        <Group key={field.id} field={field} nested unfolded={groups.length === fields.length && groups.length <= 2} />
      ))}
    </div>
  );
}
