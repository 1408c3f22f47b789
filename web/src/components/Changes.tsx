import clsx from "clsx";
import { ArrowRight, ChevronRight } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "@/lib/api";
import { showValue } from "@/lib/words";
import { Badge, Notice } from "./Tone";

const nameOf = (object: Schemas["Object"]) => `${object.kind} ${object.name}`;

/** What an upgrade changes: pods that restart, values, and objects. */
export function Changes({ diff }: { diff: Schemas["Diff"] }) {
  const { values = [], objects = [], restarts = [] } = diff;
  if (values.length + objects.length + restarts.length === 0) return <p className="text-muted">No value and no object changes.</p>;
  return (
    <div className="space-y-4">
      {restarts.length > 0 && <Notice tone="accent">Pods are replaced in {restarts.map(nameOf).join(", ")}.</Notice>}
      <ValueChanges changes={values} />
      {objects.length > 0 && (
        <ul aria-label="Changed objects" className="divide-y overflow-clip rounded-lg border">
          {objects.map((change, index) => (
            <ObjectChange key={index} change={change} unfolded={objects.length <= 2} />
          ))}
        </ul>
      )}
    </div>
  );
}

export function ValueChanges({ changes }: { changes: Schemas["ValueChange"][] }) {
  if (changes.length === 0) return null;
  const chip = "min-w-0 rounded px-1.5 no-underline";
  return (
    <ul aria-label="Changed values" className="divide-y rounded-lg border font-mono text-code">
      {changes.map(({ path, before, after }) => (
        <li key={path} className="flex flex-wrap items-center gap-x-2 gap-y-1 px-3 py-2">
          <span className="mr-auto min-w-0">{path}</span>
          {before === undefined ? (
            <span className="text-muted">unset</span>
          ) : (
            <del className={clsx(chip, "bg-bad-soft text-bad")}>{showValue(before)}</del>
          )}
          <ArrowRight role="img" aria-label="becomes" className="size-3.5 text-muted" />
          {after === undefined ? (
            <span className="text-muted">unset</span>
          ) : (
            <ins className={clsx(chip, "bg-good-soft text-good")}>{showValue(after)}</ins>
          )}
        </li>
      ))}
    </ul>
  );
}

const changeTones = { added: "good", changed: "accent", removed: "bad" } as const;
const lineClasses: Partial<Record<string, string>> = {
  "+": "bg-good-soft text-good",
  "-": "bg-bad-soft text-bad",
  "@": "bg-sunken text-muted",
};

function ObjectChange({ change, unfolded }: { change: Schemas["ObjectChange"]; unfolded: boolean }) {
  const [open, setOpen] = useState(unfolded);
  return (
    <li>
      <details open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary className="flex items-center gap-2 px-3 py-2 -outline-offset-2">
          <ChevronRight className={clsx("text-muted", open && "rotate-90")} />
          <span className="min-w-0 grow font-medium">{nameOf(change.object)}</span>
          <Badge tone={changeTones[change.change]}>{change.change}</Badge>
        </summary>
        {open && (
          <pre className="border-t text-xs/5 wrap-anywhere whitespace-pre-wrap">
            {(change.patch || " Its content is not shown.")
              .trimEnd()
              .split("\n")
              .map((line, index) => (
                <span key={index} className={clsx("block px-3", lineClasses[line.charAt(0)])}>
                  {line}
                </span>
              ))}
          </pre>
        )}
      </details>
    </li>
  );
}
