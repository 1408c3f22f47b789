import { useState, type SyntheticEvent } from "react";
import type { ControlProps } from "@/components/Form";
import { GrowingInput, Select } from "@/components/Inputs";
import { valueAt } from "@/lib/tree";
import { set } from "@/lib/yaml/edit";
import { namesSecret, type Field, type Kind } from "./fields";
import { useEdit, useForm } from "./form";
import { makeRoom, type Stack } from "./layers";
import { SecretName } from "./SecretName";
import { isScalar, kindFor, show, textOf, withText } from "./typing";

interface Props {
  field: Field;
  control: ControlProps;
}

type TextControl = HTMLInputElement | HTMLTextAreaElement;

/** Each key edits the document as it was before the first, so that half-typed text leaves no trace in it. */
interface Typing {
  base: Stack;
  kind: Kind;
  /** It may not be how the document would show it, as "0." on the way to "0.5". */
  text: string;
  /** The document that it gave. Once that has changed in another way, the typing is over. */
  result: string;
}

export function ValueControl({ field, control }: Props) {
  const { source, effective } = useForm().stack;
  const value = valueAt(effective, field.path) ?? null;
  const [last, onTyping] = useState<Typing>();
  const typing = last?.result === source.text ? last : undefined;
  const edit = useEdit(field);
  const choose = (choice: unknown) => edit((stack) => set(makeRoom(stack, field.path), field.path, choice));
  if (!typing && field.kind === "switch" && (typeof value === "boolean" || value === null)) {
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
  if (!typing && field.kind === "choice" && isScalar(value)) {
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
  return <TypedControl {...{ field, control, typing, onTyping }} />;
}

const hints: Partial<Record<Kind, string>> = { lines: "One on each line", yaml: "YAML", any: "Text or YAML" };

function TypedControl({ field, control, typing, onTyping }: Props & { typing?: Typing; onTyping: (typing?: Typing) => void }) {
  const { stack, unapplied } = useForm();
  const edit = useEdit(field);
  const { base = stack, kind = kindFor(field, stack) } = typing ?? {};
  const text = unapplied[field.id]?.text ?? typing?.text ?? textOf(kind, field.path, stack);

  function type({ currentTarget: { value: text } }: SyntheticEvent<TextControl>) {
    onTyping({ base, kind, text, result: edit(() => withText(field, kind, base, text), text, base) });
  }

  // Going to another window, as to copy something, is not leaving the field.
  const leave = ({ currentTarget }: SyntheticEvent<TextControl>) => document.activeElement !== currentTarget && onTyping(undefined);

  const placeholder = hints[kind] ?? show(valueAt(stack.effective, field.path));
  // React reports no change when a value is typed over itself, and that must be recorded too.
  const common = { ...control, value: text, onInput: type, onChange: () => undefined, onBlur: leave, placeholder };
  if (kind === "text" && namesSecret(field) && !text.includes("\n")) return <SecretName {...common} />;
  return <GrowingInput {...common} code={kind in hints || text.includes("\n")} />;
}
