import clsx from "clsx";
import { useId } from "react";
import { Input } from "@/components/Inputs";
import { resource } from "@/lib/quantity";
import { Elsewhere, warningOn, type AmountProps } from "./AmountFields";
import { limitInWords } from "./amountWords";

const bounds = {
  "container.defaultRequest": "Default request",
  "container.defaultLimit": "Default limit",
  "container.min": "Container minimum",
  "container.max": "Container maximum",
  "pod.max": "Pod maximum",
};

const columns = ["cpu", "memory"];

export function LimitFields(props: AmountProps) {
  const cells = Object.keys(bounds).flatMap((bound) => columns.map((key) => `limits.${bound}.${key}`));
  const claim = "limits.claim.max.storage";
  // Those that were set through the API and have no row of their own.
  const others = Object.keys(props.amounts).filter((name) => name.startsWith("limits.") && !cells.includes(name) && name !== claim);
  return (
    <div className="space-y-4">
      <div className="grid grid-cols-2 items-start gap-x-3 gap-y-2 sm:grid-cols-[11rem_1fr_1fr]">
        {columns.map((key, index) => (
          <span key={key} aria-hidden className={clsx("font-medium", index === 0 && "sm:col-start-2")}>
            {resource(key).label}
          </span>
        ))}
        {Object.entries(bounds).map(([bound, label]) => (
          <LimitRow key={bound} {...props} label={label} names={columns.map((key) => `limits.${bound}.${key}`)} />
        ))}
        <LimitRow {...props} label="Volume maximum" names={[claim]} />
        {others.map((name) => (
          <LimitRow key={name} {...props} label={name.slice("limits.".length)} names={[name]} />
        ))}
      </div>
      <Elsewhere remarks={props.remarks} part={(field) => field.startsWith("limits.")} shown={[...cells, claim, ...others]} />
    </div>
  );
}

function LimitRow({ label, names, amounts, remarks, onChange }: AmountProps & { label: string; names: string[] }) {
  const id = useId();
  return (
    <>
      <span className="col-start-1 flex items-center text-muted max-sm:col-span-2 sm:min-h-9">{label}</span>
      {names.map((name) => (
        <div key={name}>
          <Input
            aria-label={`${label}, ${name.slice(name.lastIndexOf(".") + 1)}`}
            aria-invalid={Boolean(remarks.errors[name])}
            aria-describedby={`${id}${name}-words ${id}${name}`}
            className={clsx(warningOn(remarks, name) && "border-warn outline-warn")}
            placeholder={remarks.injected[name]}
            value={amounts[name] ?? ""}
            onChange={({ target }) => onChange(name, target.value)}
          />
          <p id={`${id}${name}-words`} className="mt-1 text-code text-muted empty:hidden">
            {limitInWords(name, amounts[name] ?? "")}
          </p>
        </div>
      ))}
      {names.map((name) => (
        <p
          key={name}
          id={id + name}
          className={clsx("col-span-2 text-code sm:col-start-2 empty:hidden", remarks.errors[name] ? "text-bad" : "text-warn")}
        >
          {remarks.errors[name] ?? warningOn(remarks, name)}
        </p>
      ))}
    </>
  );
}
