import { useState } from "react";
import type { Schemas } from "@/lib/api";
import { fillPlaceholders, valueAt, type Steps, type Tree } from "@/lib/tree";
import { detached } from "@/lib/yaml/attempt";
import { set } from "@/lib/yaml/edit";
import { remove } from "@/lib/yaml/remove";
import { parse } from "@/lib/yaml/source";
import type { Layers } from "./layers";

/** Makes the edits that the server has worked out. They were checked alone, so aliases keep the values that they had. */
export function withFix(text: string, edits: Schemas["FixEdit"][], below: Tree): string {
  return edits.reduce((before, edit) => {
    const path = edit.path as Steps;
    if (edit.remove) return remove(before, [path]);
    return set(detached(before, [path]), path, fillPlaceholders(edit.value ?? null, valueAt(below, path)));
  }, parse(text)).text;
}

/** Applies a fix to the document. It can be undone, or its failure shows, until the document changes again. */
export function useFix(text: string, { below }: Layers, onChange: (text: string) => void) {
  const [last, setLast] = useState<{ from: string; to: string; error?: unknown }>();
  const current = last?.to === text ? last : undefined;
  return {
    error: current?.error,
    undo: current && !current.error ? () => onChange(current.from) : undefined,
    apply: ({ edits = [] }: Schemas["Fix"]) => {
      try {
        const fixed = withFix(text, edits, below);
        setLast({ from: text, to: fixed });
        onChange(fixed);
      } catch (error) {
        setLast({ from: text, to: text, error });
      }
    },
  };
}
