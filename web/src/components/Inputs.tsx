import clsx from "clsx";
import { ChevronDown, Search, Upload } from "lucide-react";
import { useRef, useState, type ComponentProps, type ReactNode } from "react";
import { useParam } from "@/lib/address";
import { readText } from "@/lib/files";
import { Button } from "./Button";
import { messageOf } from "./States";

// 16px on phones, where a smaller text makes the browser zoom in.
const control =
  "w-full min-w-0 rounded-md border border-edge bg-surface px-2.5 -outline-offset-1 placeholder:text-muted/75 disabled:bg-sunken disabled:text-muted aria-invalid:border-bad aria-invalid:outline-bad max-sm:text-base";

const verbatim = { autoComplete: "off", autoCapitalize: "off", spellCheck: false };

export function Input({ className, ...props }: ComponentProps<"input">) {
  return <input {...verbatim} className={clsx(control, "h-9", className)} {...props} />;
}

export function TextArea({ className, ...props }: ComponentProps<"textarea">) {
  return <textarea {...verbatim} className={clsx(control, "block py-2 font-mono text-code", className)} {...props} />;
}

/** It looks like an Input, but keeps the lines that are pasted into it, and grows with them. */
export function GrowingInput({ code, ...props }: ComponentProps<"textarea"> & { value: string; code?: boolean }) {
  const look = clsx(control, "block field-sizing-content max-h-72 min-h-9 resize-none py-1.75", code && "font-mono text-code");
  return <textarea {...verbatim} rows={Math.min(props.value.split("\n").length, 12)} className={look} {...props} />;
}

export function Select({ className, ...props }: ComponentProps<"select">) {
  return (
    <span className={clsx("relative block min-w-0", className)}>
      <select className={clsx(control, "h-9 appearance-none truncate pr-8")} {...props} />
      <ChevronDown className="pointer-events-none absolute top-2.5 right-2.5 text-muted" />
    </span>
  );
}

export const options = (values: readonly string[]) => values.map((value) => <option key={value}>{value}</option>);

export function Checkbox({ label, hint, ...props }: ComponentProps<"input"> & { label: ReactNode; hint?: ReactNode }) {
  return (
    <label className="flex gap-2.5">
      <input type="checkbox" className="mt-0.5 size-4 shrink-0 accent-accent" {...props} />
      <span className="min-w-0">
        <span className="font-medium">{label}</span>
        {hint && <span className="block text-code text-muted">{hint}</span>}
      </span>
    </label>
  );
}

export function SearchInput({ label, className, ...props }: ComponentProps<"input"> & { label: string }) {
  return (
    <span className={clsx("relative block min-w-0 max-sm:grow", className ?? "w-44 sm:w-60")}>
      <Search className="pointer-events-none absolute top-2.5 left-2.5 text-muted" />
      <Input type="search" aria-label={label} placeholder={label} className="pl-8" {...props} />
    </span>
  );
}

/** A search box whose text is a parameter of the address. */
export function SearchParam({ name = "search", ...input }: ComponentProps<typeof SearchInput>) {
  const [value, setValue] = useParam(name);
  // The address follows a moment later, so the text is kept here while it is being typed.
  const [typed, setTyped] = useState<string>();
  return (
    <SearchInput
      maxLength={100}
      {...input}
      value={typed ?? value}
      onBlur={() => setTyped(undefined)}
      onChange={({ target }) => {
        setTyped(target.value);
        setValue(target.value);
      }}
    />
  );
}

const maxFileSize = 4 << 20;

export function FileButton({ onText, children }: { onText: (text: string) => void; children: ReactNode }) {
  const input = useRef<HTMLInputElement>(null);
  const [error, setError] = useState("");
  function read(file: File) {
    setError(file.size > maxFileSize ? `${file.name} is larger than 4 MiB` : "");
    if (file.size <= maxFileSize) readText(file).then(onText, (cause: unknown) => setError(messageOf(cause)));
  }
  return (
    <>
      <Button small look="quiet" onClick={() => input.current?.click()}>
        <Upload /> {children}
      </Button>
      {error && (
        <span role="alert" className="text-code text-bad">
          {error}
        </span>
      )}
      <input
        ref={input}
        type="file"
        hidden
        onChange={({ target }) => {
          if (target.files?.[0]) read(target.files[0]);
          target.value = "";
        }}
      />
    </>
  );
}
