import { useState } from "react";
import type { ControlProps } from "@/components/Form";
import { GrowingInput, Select } from "@/components/Inputs";
import { valueAt } from "@/lib/tree";
import { set } from "@/lib/yaml/edit";
import { remove } from "@/lib/yaml/remove";
import { namesSecret, type Field, type Kind } from "./fields";
import { useEdit, useForm } from "./form";
import { makeRoom, type Stack } from "./layers";
import { SecretName } from "./SecretName";
import { isScalar, kindFor, meansNothing, show, textOf, withText } from "./typing";

interface Props {
  field: Field;
  control: ControlProps;
}

export function ValueControl({ field, control }: Props) {
  const value = valueAt(useForm().stack.effective, field.path) ?? null;
  const edit = useEdit(field);
  const choose = (choice: unknown) => edit((stack) => set(makeRoom(stack, field.path), field.path, choice));
  if (field.kind === "switch" && (typeof value === "boolean" || value === null)) {
    return (
      <span className="flex h-9 items-center gap-2 text-muted">
        <input
          {...control}
          type="checkbox"
          className="size-4 accent-accent"
          checked={value === true}
          onChange={({ target }) => choose(target.checked)}
        />
        <span aria-hidden>{value === null ? "Not set" : value ? "On" : "Off"}</span>
      </span>
    );
  }
  if (field.kind === "choice" && isScalar(value)) {
    const choices = field.choices.includes(value) ? field.choices : [value, ...field.choices];
    return (
      <Select {...control} value={choices.indexOf(value)} onChange={({ target }) => choose(choices[Number(target.value)])}>
        {choices.map((choice, index) => (
          <option key={index} value={index}>
            {show(choice) || "Not set"}
          </option>
        ))}
      </Select>
    );
  }
  return <TypedControl {...{ field, control }} />;
}

/** Each key edits the document as it was before the first, so that half-typed text leaves no trace in it. */
interface Typing {
  base: Stack;
  kind: Kind;
  /** It may not be how the document would show it, as "0." on the way to "0.5". */
  text: string;
  /** The document that it gave. Once that has changed in another way, the typing is over. */
  result: string;
  /** The value goes once the field is left. */
  blank: boolean;
}

const hints: Partial<Record<Kind, string>> = { lines: "One on each line", yaml: "YAML" };

function TypedControl({ field, control }: Props) {
  const { stack, unapplied } = useForm();
  const edit = useEdit(field);
  const [last, setTyping] = useState<Typing>();
  const typing = last?.result === stack.source.text ? last : undefined;
  const { base = stack, kind = kindFor(field, stack) } = typing ?? {};
  const text = unapplied[field.id]?.text ?? typing?.text ?? textOf(kind, field.path, stack);

  function type({ currentTarget: { value: text } }: { currentTarget: { value: string } }) {
    const blank = meansNothing(kind, field.path, base, text);
    const result = edit(() => (blank ? base.source : withText(kind, field.path, base, text)), text, base);
    setTyping({ base, kind, text, result, blank });
  }

  function leave() {
    if (typing?.blank) edit(({ source }) => remove(source, [field.path]));
    setTyping(undefined);
  }

  const fallback = typing?.blank ? show(valueAt(stack.below, field.path)) : "";
  // React reports no change when a value is typed over itself, and that must be recorded too.
  const common = { ...control, value: text, onInput: type, onChange: () => undefined, onBlur: leave, placeholder: hints[kind] ?? fallback };
  if (kind === "text" && namesSecret(field) && !text.includes("\n")) return <SecretName {...common} />;
  return <GrowingInput {...common} code={kind in hints || text.includes("\n")} />;
}
