import clsx from "clsx";
import { ChevronRight } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Button } from "@/components/Button";
import { Badge, Notice } from "@/components/Tone";
import { isWithin, valueAt } from "@/lib/tree";
import { count } from "@/lib/words";
import { printInline } from "@/lib/yaml/print";
import { leavesOf, type Field } from "./fields";
import { useForm } from "./form";
import { isCutOff } from "./layers";
import { Reset, ValueField } from "./ValueField";

/** The groups that a document of fewer values changes are open at first. */
const longDocument = 200;
const batch = 40;

const holds = (field: Field, path: string) => (field.id ? [field] : field.children).some(({ id }) => isWithin(path, id));

/** Draws a long list a batch at a time. What a finding or a click has pointed at is among them, and so are the first changed ones. */
export function Some({ fields, noun, children }: { fields: Field[]; noun: string; children: (field: Field, index: number) => ReactNode }) {
  const { stack, findings, focus, unapplied } = useForm();
  const [limit, setLimit] = useState(batch);
  const [extra, setExtra] = useState<string[]>([]);
  const rest = fields.slice(limit);
  const cited = findings.flatMap(({ values = [] }) => values.map(({ path }) => path)).slice(0, batch);
  const pointed = [...cited, ...Object.keys(unapplied), ...(focus ? [focus.path] : [])];
  const changed = rest.filter(({ path }) => valueAt(stack.source.values, path) !== undefined).slice(0, batch / 2);
  // Once drawn, a field stays, since it may have the focus.
  const wanted = new Set([
    ...extra,
    ...[...changed, ...rest.filter((field) => pointed.some((path) => holds(field, path)))].map(({ id }) => id),
  ]);
  if (wanted.size > extra.length) setExtra([...wanted]);
  const shown = fields.filter(({ id }, index) => index < limit || wanted.has(id));
  return (
    <>
      {shown.map(children)}
      {shown.length < fields.length && (
        <div className="col-span-full p-2 text-center">
          <Button look="quiet" onClick={() => setLimit(limit + 5 * batch)}>
            Show more ({count(fields.length - shown.length, noun)} left)
          </Button>
        </div>
      )}
    </>
  );
}

export function Group({ field, unfolded = false, nested }: { field: Field; unfolded?: boolean; nested?: boolean }) {
  const { stack, findings, focus, unapplied } = useForm();
  const own = stack.source.values;
  const cutOff = isCutOff(stack, field.path);
  const changed = leavesOf(field.children).filter(({ path }) => valueAt(own, path) !== undefined).length;
  const faults = findings.filter(({ severity, values }) => severity !== "note" && values?.some(({ path }) => holds(field, path)));
  const [open, setOpen] = useState(unfolded || (changed > 0 && stack.source.roots.every(({ size }) => size < longDocument)));

  // A group opens when a finding or a click points into it, and then stays as the user leaves it.
  const pointer = focus && holds(field, focus.path) ? focus : (Object.keys(unapplied).find((id) => holds(field, id)) ?? faults[0]?.code);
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
        {cutOff && <Badge tone="warn">Removed</Badge>}
        {changed > 0 && <Badge tone="accent">{changed} changed</Badge>}
        <ChevronRight className={clsx("text-muted motion-safe:transition-transform", open && "rotate-90")} />
      </button>
      {open && (
        <div className={clsx("space-y-3", nested ? "px-3 pb-3" : "px-4 pb-5 sm:px-5")}>
          {field.description && <p className="text-code text-muted">{field.description}</p>}
          {cutOff && <CutOff field={field} />}
          <Grid fields={field.children} />
        </div>
      )}
    </div>
  );
}

function CutOff({ field }: { field: Field }) {
  const { source, given } = useForm().stack;
  const isOwn = valueAt(source.values, field.path) !== undefined;
  return (
    <Notice tone="warn" actions={isOwn && <Reset field={field} />}>
      {isOwn ? "Your values set" : "The preset sets"} {field.id} to {printInline(valueAt(given, field.path))}, so none of the chart’s
      defaults hold here. If you fill in one value, the others stay removed.
    </Notice>
  );
}

export function Grid({ fields, withPaths }: { fields: Field[]; withPaths?: boolean }) {
  const groups = fields.filter(({ kind }) => kind === "group");
  const unfolded = groups.length === fields.length && groups.length <= 2;
  return (
    <div className="grid gap-4 sm:grid-cols-2">
      <Some fields={[...fields.filter(({ kind }) => kind !== "group"), ...groups]} noun="value">
        {(field) =>
          field.kind === "group" ? (
            <Group key={field.id} field={field} nested unfolded={unfolded} />
          ) : (
            <ValueField key={field.id} field={field} withPath={withPaths} />
          )
        }
      </Some>
    </div>
  );
}
