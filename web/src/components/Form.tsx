import clsx from "clsx";
import { createContext, use, useId, useImperativeHandle, useRef, useState } from "react";
import type { ComponentProps, ReactNode, RefObject, SubmitEvent } from "react";
import { isUnanswered, problemOf, queries } from "@/lib/api";
import { useEdits } from "@/lib/edits";
import { useIntent, type Once } from "@/lib/intent";
import { useSubmission } from "@/lib/submission";
import { useUnsaved } from "@/lib/unsaved";
import { sentence } from "@/lib/words";
import { Input, Select } from "./Inputs";
import { useAsk } from "./Question";
import { Cancelling, EarlierTry, Unanswered } from "./Sending";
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
  /** `once` is the header for an operation. It stays the same when the same fields are sent again for want of an answer. */
  onSubmit: (field: Fields, once: Once) => Promise<Result>;
  onDone?: (result: Result) => void;
  footer: (busy: boolean) => ReactNode;
  /** Shows an error that belongs to no field. */
  failure?: (error: unknown) => ReactNode;
  /** The version of what the form changes. The field "etag" has the one that the form began with, whatever has been read since. */
  etag?: string;
  children?: ReactNode;
}

export const plainFailure = (error: unknown) => <Failure error={error} />;

/** What a dialog asks of its form before it closes. */
export interface OpenForm {
  isUnsaved: () => boolean;
  /** Nothing has been typed or sent, so it can start afresh. */
  isUntouched: () => boolean;
  /** Cancels the request, if one is under way, and tells whether the dialog may close. */
  cancel: () => Promise<boolean>;
}

export const InDialog = createContext<RefObject<OpenForm | null> | null>(null);

const tooLate = { title: "It was too late to cancel", text: "Berth had begun to make the change, and has made it.", no: "OK" };

const isConflict = (error: unknown) => [409, 412].includes(problemOf(error)?.status ?? 0);

/** Puts the cursor in the first field at fault, and tells whether every fault has a field. */
function showFaults(form: HTMLFormElement, error: unknown) {
  const faulty = Object.keys(fieldErrors(error)).map((name) => form.elements.namedItem(name));
  if (faulty[0] instanceof HTMLElement) {
    faulty[0].closest("details")?.setAttribute("open", "");
    faulty[0].focus();
  }
  return faulty.length > 0 && faulty.every(Boolean);
}

/** A form whose fields are named as in the request, so that each of the server's errors finds its field. */
export function Form<Result>({ onSubmit, onDone, footer, failure = plainFailure, etag, children }: FormProps<Result>) {
  const [firstEtag] = useState(etag);
  const [placed, setPlaced] = useState(false);
  const element = useRef<HTMLFormElement>(null);
  const saved = useRef(false);
  const [dialog, ask, isEdited] = [use(InDialog), useAsk(), useEdits(element)];
  const intent = useIntent<Result>();
  const { send, cancel, isSending, error, busy, cancelling, inDoubt } = useSubmission<Result>();

  // Outside dialogs, forms only sign in or download, and have nothing to save.
  const isUnsaved = () => dialog !== null && !saved.current && !isSending() && isEdited();
  useUnsaved(isUnsaved);
  useImperativeHandle(dialog, () => ({
    isUnsaved,
    isUntouched: () => !error && !isSending() && !isEdited(),
    cancel() {
      // The page behind then shows whether it was done.
      if (inDoubt) void queries.invalidateQueries();
      return cancel();
    },
  }));

  async function submit(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    event.stopPropagation(); // React would pass a dialog's submit on to the form that opened it.
    const form = event.currentTarget;
    const data = new FormData(form);
    const field = (name: string) => (data.get(name) as string | null) ?? "";
    const outcome = await send(() => intent.send([...data], (once) => onSubmit(field, once))).catch((cause: unknown) =>
      setPlaced(showFaults(form, cause)),
    );
    if (!outcome) return;
    saved.current = true;
    onDone?.(outcome.result);
    if (outcome.late) void ask(tooLate);
  }

  return (
    <form ref={element} onSubmit={(event) => void submit(event)} className="space-y-4">
      {firstEtag && <input type="hidden" name="etag" value={firstEtag} />}
      <FormErrors value={fieldErrors(error)}>{children}</FormErrors>
      {dialog && inDoubt && isConflict(error) && <EarlierTry />}
      {error && !placed && !cancelling && (dialog && isUnanswered(error) ? <Unanswered /> : failure(error))}
      {cancelling && <Cancelling state={cancelling} />}
      {footer(busy)}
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
