import { createContext, use } from "react";
import type { Document } from "yaml";
import type { Schemas } from "@/lib/api";
import type { Path, Tree } from "@/lib/tree";
import type { Focus } from "./Values";

/** What every field of the form reads and writes. */
export interface FormState {
  cluster: string;
  document: Document;
  /** Rewriting the document takes longer than the time between two keys, so it waits for a pause. */
  long: boolean;
  own: Tree;
  below: Tree;
  findings: Schemas["Finding"][];
  focus?: Focus;
  set: (path: Path, value: unknown) => void;
}

export const FormContext = createContext<FormState | null>(null);

export const useForm = () => use(FormContext) as FormState;
