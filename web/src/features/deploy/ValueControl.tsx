import { useEffect, useEffectEvent, useState } from "react";
import type { ControlProps } from "@/components/Form";
import { Input, Select, TextArea } from "@/components/Inputs";
import { excerpt, parse, readValue } from "./document";
import { autoValue, namesSecret, type Field } from "./fields";
import { useForm } from "./form";
import { SecretName } from "./SecretName";
import { valueAt } from "@/lib/tree";

interface Props {
  field: Field;
  control: ControlProps;
  onUnreadable: (why: string | undefined) => void;
}

const isPlain = (value: unknown): value is string | number | bigint | boolean | null | undefined =>
  typeof value !== "object" || value === null;
const show = (value: unknown) => (isPlain(value) ? String(value ?? "") : "");
const isLine = (item: unknown) => typeof item === "string" && /^.+$/.test(item);

function useValue({ path }: Field) {
  const { own, below } = useForm();
  const mine = valueAt(own, path);
  return mine === undefined ? valueAt(below, path) : mine;
}

export function ValueControl(props: Props) {
  const { field, control } = props;
  const { set } = useForm();
  const value = useValue(field);
  if (field.kind === "switch" && (typeof value === "boolean" || value === undefined || value === null)) {
    return (
      <span className="flex h-9 items-center gap-2 text-muted">
        <input
          {...control}
          type="checkbox"
          className="size-4 accent-accent"
          checked={value === true}
          onChange={({ target }) => set(field.path, target.checked)}
        />
        <span aria-hidden>{value === true ? "On" : "Off"}</span>
      </span>
    );
  }
  if (field.kind === "choice" && isPlain(value)) {
    const choices = field.choices.includes(value) ? field.choices : [value, ...field.choices];
    return (
      <Select {...control} value={choices.indexOf(value)} onChange={({ target }) => set(field.path, choices[Number(target.value)])}>
        {choices.map((choice, index) => (
          <option key={index} value={index}>
            {show(choice) || "Not set"}
          </option>
        ))}
      </Select>
    );
  }
  return <TypedControl {...props} />;
}

/** The field's own kind, unless the YAML has put something there that this kind cannot show. */
function kindFor({ kind }: Field, value: unknown) {
  if (kind === "lines") return value === undefined || value === null || (Array.isArray(value) && value.every(isLine)) ? kind : "yaml";
  if (!isPlain(value) || kind === "switch") return "yaml";
  return kind !== "yaml" && show(value).includes("\n") ? "paragraph" : kind;
}

function TypedControl({ field, control, onUnreadable }: Props) {
  const { document, long, below, set } = useForm();
  const value = useValue(field);
  const kind = kindFor(field, value);
  // What is being typed, such as "0." on the way to "0.5", may not be how the document would show it.
  const [typed, setTyped] = useState<{ text: string; unreadable?: boolean; waiting?: boolean }>();
  const stored = kind === "yaml" ? excerpt(document, field.path, value ?? null) : Array.isArray(value) ? value.join("\n") : show(value);
  const text = typed?.text ?? stored;

  /** Puts the text into the document, and reports whether it could be read. */
  function write(text: string) {
    const part = kind === "yaml" ? parse(text) : undefined;
    const error = part && readValue(part).error;
    setTyped({ text, unreadable: Boolean(error) });
    onUnreadable(error);
    if (error) return false;
    if (part) set(field.path, text.trim() ? part.contents : Array.isArray(value) ? [] : undefined);
    else if (kind === "lines") set(field.path, text.split("\n").filter(Boolean));
    else if (kind !== "auto") set(field.path, text);
    else if (text.trim()) set(field.path, autoValue(text.trim()));
    return true;
  }

  function change({ target: { value: text } }: { target: { value: string } }) {
    if (long) setTyped({ text, waiting: true });
    else write(text);
  }

  const writeWaiting = useEffectEvent(write);
  useEffect(() => {
    if (!typed?.waiting) return;
    const timer = setTimeout(() => writeWaiting(typed.text), 400);
    return () => clearTimeout(timer);
  }, [typed]);

  function leave() {
    const readable = typed?.waiting ? write(typed.text) : !typed?.unreadable;
    if (typed && kind === "auto" && !typed.text.trim()) set(field.path, undefined);
    if (readable) setTyped(undefined);
  }

  const common = { ...control, value: text, onChange: change, onBlur: leave };
  if (kind === "text") return namesSecret(field) ? <SecretName {...common} /> : <Input {...common} />;
  if (kind === "auto") return <Input {...common} placeholder={show(valueAt(below, field.path))} />;
  const placeholder = kind === "lines" ? "One on each line" : kind === "yaml" ? "YAML" : undefined;
  return <TextArea {...common} placeholder={placeholder} className="min-h-9 py-1.75" rows={Math.min(text.split("\n").length, 12)} />;
}
