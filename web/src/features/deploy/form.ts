import { createContext, use } from "react";
import type { Schemas } from "@/lib/api";
import { EditError } from "@/lib/yaml/attempt";
import { YamlError } from "@/lib/yaml/events";
import type { Source } from "@/lib/yaml/source";
import type { Draft } from "./draft";
import type { Field } from "./fields";
import type { Stack } from "./layers";
import type { Focus } from "./Values";

/** What every field of the form reads and writes. */
export interface FormState {
  cluster: string;
  stack: Stack;
  unapplied: NonNullable<Draft["unapplied"]>;
  findings: Schemas["Finding"][];
  focus?: Focus;
  onChange: (change: Partial<Draft>) => void;
}

export const FormContext = createContext<FormState | null>(null);

export const useForm = () => use(FormContext) as FormState;

export function withoutText(unapplied: Draft["unapplied"], id: string): Draft["unapplied"] {
  const others = Object.entries(unapplied ?? {}).filter(([other]) => other !== id);
  return others.length > 0 ? Object.fromEntries(others) : undefined;
}

/** Gives a function that makes a field's edit and returns the new document. If the edit fails, what was typed is kept beside the document. */
export function useEdit({ id, title }: Field) {
  const { stack: present, unapplied, onChange } = useForm();
  return (edit: (stack: Stack) => Source, text?: string, stack = present) => {
    try {
      const valuesYaml = edit(stack).text;
      onChange({ valuesYaml, unapplied: withoutText(unapplied, id) });
      return valuesYaml;
    } catch (error) {
      if (!(error instanceof YamlError || error instanceof EditError)) throw error;
      onChange({ valuesYaml: stack.source.text, unapplied: { ...unapplied, [id]: { title, text, why: error.message } } });
      return stack.source.text;
    }
  };
}
