import { useId, type ReactNode } from "react";
import { options } from "./Inputs";

/** Offers names under a text input, which takes the id as its list. */
export function Suggestions({ names = [], children }: { names?: string[]; children: (list: string) => ReactNode }) {
  const list = useId();
  return (
    <>
      {children(list)}
      <datalist id={list}>{options(names)}</datalist>
    </>
  );
}
