import clsx from "clsx";
import { createContext, use, useId, useState, type ComponentProps, type ReactNode, type SubmitEvent } from "react";
import { problemOf, useChange } from "@/lib/api";
import { sentence } from "@/lib/words";
import { Input, Select } from "./Inputs";
import { Failure } from "./States";

type Errors = Partial<Record<string, string>>;

const FormErrors = createContext<Errors>({});

/** The server's complaints, by the name of the field in the request. */
export function fieldErrors(error: unknown): Errors {
  const errors = problemOf(error)?.errors ?? [];
  return Object.fromEntries(errors.map(({ location, message }) => [location.replace(/^(body|path|query)\./, ""), message]));
}

/** Reads a form's field by name. A checkbox that is off reads as "". */
export type Fields = (name: string) => string;

export interface FormProps<Result> {
  onSubmit: (field: Fields) => Promise<Result>;
  onDone?: (result: Result) => void;
  footer: (busy: boolean) => ReactNode;
  /** Shows an error that belongs to no field. */
  failure?: (error: unknown) => ReactNode;
  /** The version of what the form changes. The field "etag" has the one that the form began with, whatever has been read since. */
  etag?: string;
  children?: ReactNode;
}

export const plainFailure = (error: unknown) => <Failure error={error} />;

/** A form whose fields are named as in the request, so that each of the server's errors finds its field. */
export function Form<Result>({ onSubmit, onDone, footer, failure = plainFailure, etag, children }: FormProps<Result>) {
  const [firstEtag] = useState(etag);
  const change = useChange(onSubmit);
  const [placed, setPlaced] = useState(false);

  function focusFault(form: HTMLFormElement, error: unknown) {
    const faulty = Object.keys(fieldErrors(error)).map((name) => form.elements.namedItem(name));
    if (faulty[0] instanceof HTMLElement) {
      faulty[0].closest("details")?.setAttribute("open", "");
      faulty[0].focus();
    }
    setPlaced(faulty.length > 0 && faulty.every(Boolean));
  }

  function submit(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    event.stopPropagation(); // React would pass a dialog's submit on to the form that opened it.
    if (change.isPending) return;
    const form = event.currentTarget;
    const data = new FormData(form);
    const field = (name: string) => (data.get(name) as string | null) ?? "";
    change.mutateAsync(field).then(onDone, (error: unknown) => focusFault(form, error));
  }

  return (
    <form onSubmit={submit} className="space-y-4">
      {firstEtag && <input type="hidden" name="etag" value={firstEtag} />}
      <FormErrors value={fieldErrors(change.error)}>{children}</FormErrors>
      {change.error && !placed && failure(change.error)}
      {footer(change.isPending)}
    </form>
  );
}

export interface FieldProps {
  name?: string;
  label: ReactNode;
  hint?: ReactNode;
  error?: string;
  className?: string;
}

export interface ControlProps {
  id: string;
  name?: string;
  "aria-invalid"?: boolean;
  "aria-describedby"?: string;
}

/** A label, a control, and beneath it the error or else the hint. */
export function Field({ name, label, hint, error, className, children }: FieldProps & { children: (control: ControlProps) => ReactNode }) {
  const id = useId();
  const errors = use(FormErrors);
  const fault = error ?? errors[name ?? ""];
  const note = fault ? sentence(fault) : hint;
  return (
    <div className={clsx("min-w-0", className)}>
      <label htmlFor={id} className="mb-1.5 block font-medium">
        {label}
      </label>
      {children({ id, name, "aria-invalid": Boolean(fault), "aria-describedby": note ? `${id}-note` : undefined })}
      {note && (
        <p id={`${id}-note`} role={fault ? "alert" : undefined} className={clsx("mt-1.5 text-code", fault ? "text-bad" : "text-muted")}>
          {note}
        </p>
      )}
    </div>
  );
}

export function TextField({ name, label, hint, error, className, ...input }: FieldProps & ComponentProps<"input">) {
  return <Field {...{ name, label, hint, error, className }}>{(control) => <Input {...control} {...input} />}</Field>;
}

export function SelectField({ name, label, hint, error, className, ...select }: FieldProps & ComponentProps<"select">) {
  return <Field {...{ name, label, hint, error, className }}>{(control) => <Select {...control} {...select} />}</Field>;
}
