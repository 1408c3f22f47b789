import clsx from "clsx";
import { Undo2 } from "lucide-react";
import { useEffect, useId } from "react";
import { severityTones } from "@/components/Findings";
import { tones } from "@/components/Tone";
import { isTree, isWithin, pathText, valueAt, type Path } from "@/lib/tree";
import { sentence } from "@/lib/words";
import { decidingEntry } from "@/lib/yaml/excerpt";
import { aliasesOf, entriesIn, holds } from "@/lib/yaml/places";
import { printInline } from "@/lib/yaml/print";
import { remove } from "@/lib/yaml/remove";
import type { Field } from "./fields";
import { useEdit, useForm } from "./form";
import type { Stack } from "./layers";
import { ValueControl } from "./ValueControl";
import type { Focus } from "./Values";

/** What the control cannot show: a null, a map's keys from other layers, and the aliases that follow a change. */
function factsOf({ source, given, below, effective }: Stack, path: Path): string[] {
  const [own, value] = [decidingEntry(source, path)?.node.value ?? valueAt(source.values, path), valueAt(effective, path)];
  const inherited = Object.entries(isTree(value) ? value : {}).filter(([key]) => valueAt(own, [key]) === undefined);
  const aliases = aliasesOf(source, path);
  const entries = aliases.length > 0 ? [...entriesIn(source.roots)] : [];
  const followers = new Set(aliases.map(({ start }) => pathText(entries.findLast(({ entry }) => holds(entry.node, start))?.path ?? [])));
  return [
    valueAt(given, path) === null && (valueAt(below, path) ?? null) !== null && "Null removes the default.",
    inherited.length > 0 && `Also set, unless you give a key another value or null: ${printInline(Object.fromEntries(inherited))}`,
    followers.size > 0 && `An alias repeats this at ${[...followers].join(", ")}, so a change shows there too.`,
  ].filter((fact) => fact !== false);
}

/** Takes the user's value away, and any text that could not be applied. */
export function Reset({ field, onDone }: { field: Field; onDone?: () => void }) {
  const edit = useEdit(field);
  return (
    <button
      type="button"
      aria-label={`Reset ${field.title}`}
      className="-my-0.5 flex h-6 shrink-0 items-center gap-1 rounded text-xs font-medium text-accent hover:underline"
      onClick={() => {
        edit(({ source }) => remove(source, [field.path]));
        onDone?.();
      }}
    >
      <Undo2 className="size-3" /> Reset
    </button>
  );
}

// A field that is drawn again, as among the matches of a search, must not take the focus again.
const followed = new WeakSet<Focus>();

/** One value: its control, whether the user has changed it, and the findings that it led to. */
export function ValueField({ field, withPath }: { field: Field; withPath?: boolean }) {
  const { stack, unapplied, findings, focus } = useForm();
  const id = useId();
  const kept = unapplied[field.id];
  const changed = valueAt(stack.source.values, field.path) !== undefined;

  const remarks = findings
    .filter(({ values }) => values?.some(({ path }) => isWithin(path, field.id)))
    .map(({ severity, message }) => ({ severity, text: sentence(message) }));
  if (kept) remarks.unshift({ severity: "error", text: `Not applied: ${kept.why}` });
  const notes = [...factsOf(stack, field.path), ...(field.description && remarks.length === 0 ? [field.description] : [])];

  useEffect(() => {
    if (!focus || followed.has(focus) || !isWithin(focus.path, field.id)) return;
    followed.add(focus);
    document.getElementById(id)?.focus();
  }, [focus, field.id, id]);

  return (
    <div className="min-w-0">
      <div className="mb-1.5 flex items-center justify-between gap-2">
        <label htmlFor={id} title={field.id} className={clsx("min-w-0", withPath ? "font-mono text-code" : "font-medium")}>
          {withPath ? field.id : field.title}
        </label>
        {(changed || kept) && <Reset field={field} onDone={() => document.getElementById(id)?.focus()} />}
      </div>
      <ValueControl
        field={field}
        control={{ id, "aria-describedby": `${id}-notes`, "aria-invalid": remarks.some(({ severity }) => severity === "error") }}
      />
      <div id={`${id}-notes`} className="text-code *:mt-1.5">
        {remarks.map(({ severity, text }, index) => (
          <p key={index} className={tones[severityTones[severity]].text}>
            {text}
          </p>
        ))}
        {notes.map((note) => (
          <p key={note} className="text-muted">
            {note}
          </p>
        ))}
      </div>
    </div>
  );
}
