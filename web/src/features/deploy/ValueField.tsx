import clsx from "clsx";
import { Undo2 } from "lucide-react";
import { useEffect, useId, useState } from "react";
import { severityTones } from "@/components/Findings";
import { tones } from "@/components/Tone";
import { sentence } from "@/lib/words";
import type { Field } from "./fields";
import { useForm } from "./form";
import { isWithin, valueAt } from "@/lib/tree";
import { ValueControl } from "./ValueControl";

/** One value: its control, whether the user has changed it, and the findings that it led to. */
export function ValueField({ field, withPath }: { field: Field; withPath?: boolean }) {
  const { own, findings, focus, set } = useForm();
  const id = useId();
  const [unreadable, setUnreadable] = useState<string>();
  const changed = valueAt(own, field.path) !== undefined;

  const remarks = findings
    .filter(({ values }) => values?.some(({ path }) => isWithin(path, field.id)))
    .map(({ severity, message }) => ({ severity, text: sentence(message) }));
  if (unreadable) remarks.unshift({ severity: "error", text: `Not applied: ${unreadable}` });

  useEffect(() => {
    if (focus && isWithin(focus.path, field.id)) document.getElementById(id)?.focus();
  }, [focus, field.id, id]);

  return (
    <div className="min-w-0">
      <div className="mb-1.5 flex items-center justify-between gap-2">
        <label htmlFor={id} title={field.id} className={clsx("min-w-0", withPath ? "font-mono text-code" : "font-medium")}>
          {withPath ? field.id : field.title}
        </label>
        {changed && (
          <button
            type="button"
            aria-label={`Reset ${field.title}`}
            className="-my-0.5 flex h-6 shrink-0 items-center gap-1 rounded text-xs font-medium text-accent hover:underline"
            onClick={() => {
              setUnreadable(undefined);
              set(field.path, undefined);
              document.getElementById(id)?.focus();
            }}
          >
            <Undo2 className="size-3" /> Reset
          </button>
        )}
      </div>
      <ValueControl
        field={field}
        onUnreadable={setUnreadable}
        control={{ id, "aria-describedby": `${id}-notes`, "aria-invalid": remarks.some(({ severity }) => severity === "error") }}
      />
      <div id={`${id}-notes`} className="text-code *:mt-1.5">
        {remarks.map(({ severity, text }, index) => (
          <p key={index} className={tones[severityTones[severity]].text}>
            {text}
          </p>
        ))}
        {field.description && remarks.length === 0 && <p className="text-muted">{field.description}</p>}
      </div>
    </div>
  );
}
