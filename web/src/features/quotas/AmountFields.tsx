import clsx from "clsx";
import { Plus } from "lucide-react";
import { useId } from "react";
import { Button } from "@/components/Button";
import { Dialog, DialogButtons } from "@/components/Dialog";
import { Form, TextField } from "@/components/Form";
import { Input } from "@/components/Inputs";
import { Notice } from "@/components/Tone";
import type { Schemas } from "@/lib/api";
import { resource } from "@/lib/quantity";
import { sentence } from "@/lib/words";
import type { Amounts } from "./policy";

export interface Remarks {
  errors: Partial<Record<string, string>>;
  warnings: Schemas["BindingWarning"][];
  /** The defaults that containers get, whether or not the admin set them. */
  injected: Amounts;
  /** The keys of the quota as the cluster gets it, which has one for each accelerator on offer. */
  enforced: string[];
}

interface Props {
  amounts: Amounts;
  remarks: Remarks;
  onChange: (name: string, text: string) => void;
}

const acceleratorHint = "A number, or “unlimited”. Empty is none";

const usualKeys: Amounts = {
  "requests.cpu": "Such as 16 or 500m",
  "requests.memory": "Such as 64Gi",
  "requests.nvidia.com/gpu": acceleratorHint,
  "requests.nvidia.com/gpumem": "In MiB, where GPUs are shared",
  "requests.storage": "Such as 200Gi",
  pods: "Running at once",
};

export const warningOn = ({ warnings }: Remarks, name: string) =>
  warnings
    .filter(({ field }) => field === name)
    .map(({ message }) => sentence(message))
    .join(". ");

/** Warnings about a part of the policy that none of its fields on screen can show. */
export function Elsewhere({ remarks, part, shown }: { remarks: Remarks; part: (field: string) => boolean; shown: string[] }) {
  const others = remarks.warnings.filter(({ field }) => part(field) && !shown.includes(field));
  return others.map(({ message }) => (
    <Notice key={message} tone="warn">
      {sentence(message)}
    </Notice>
  ));
}

export function QuotaFields({ amounts, remarks, onChange }: Props) {
  const set = Object.keys(amounts).filter((name) => name.startsWith("quota."));
  const names = [...new Set([...[...Object.keys(usualKeys), ...remarks.enforced].map((key) => `quota.${key}`), ...set])];
  return (
    <div className="space-y-4">
      <div className="grid grid-cols-2 gap-4 md:grid-cols-3">
        {names.map((name) => {
          const [key, warning] = [name.slice("quota.".length), warningOn(remarks, name)];
          return (
            <TextField
              key={name}
              label={resource(key).label}
              hint={
                warning ? <span className="text-warn">{warning}</span> : (usualKeys[key] ?? (resource(key).accelerator && acceleratorHint))
              }
              error={remarks.errors[name]}
              value={amounts[name] ?? ""}
              onChange={({ target }) => onChange(name, target.value)}
            />
          );
        })}
      </div>
      <Elsewhere remarks={remarks} part={(field) => field.startsWith("quota.")} shown={names} />
      <Dialog
        trigger={
          <Button small look="quiet" className="-ml-2">
            <Plus /> Another quota
          </Button>
        }
        title="Another quota"
        description="Any key of a Kubernetes ResourceQuota."
      >
        {(close) => (
          <Form
            onSubmit={(field) => {
              onChange(`quota.${field("key").trim()}`, field("amount"));
              return Promise.resolve();
            }}
            onDone={close}
            footer={(busy) => <DialogButtons action="Add" busy={busy} />}
          >
            <TextField name="key" label="Key" placeholder="limits.cpu" required />
            <TextField name="amount" label="Amount" required />
          </Form>
        )}
      </Dialog>
    </div>
  );
}

const bounds = {
  "container.defaultRequest": "Default request",
  "container.defaultLimit": "Default limit",
  "container.min": "Container minimum",
  "container.max": "Container maximum",
  "pod.max": "Pod maximum",
};

const columns = ["cpu", "memory"];

export function LimitFields(props: Props) {
  const cells = Object.keys(bounds).flatMap((bound) => columns.map((key) => `limits.${bound}.${key}`));
  const claim = "limits.claim.max.storage";
  // Those that were set through the API and have no row of their own.
  const others = Object.keys(props.amounts).filter((name) => name.startsWith("limits.") && !cells.includes(name) && name !== claim);
  return (
    <div className="space-y-4">
      <div className="grid grid-cols-[minmax(0,11rem)_1fr_1fr] items-center gap-x-3 gap-y-2 *:min-w-20">
        {columns.map((key, index) => (
          <span key={key} aria-hidden className={clsx("font-medium", index === 0 && "col-start-2")}>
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

function LimitRow({ label, names, amounts, remarks, onChange }: Props & { label: string; names: string[] }) {
  const id = useId();
  return (
    <>
      <span className="col-start-1 text-muted">{label}</span>
      {names.map((name) => (
        <Input
          key={name}
          aria-label={`${label}, ${name.slice(name.lastIndexOf(".") + 1)}`}
          aria-invalid={Boolean(remarks.errors[name])}
          aria-describedby={id + name}
          className={clsx(warningOn(remarks, name) && "border-warn outline-warn")}
          placeholder={remarks.injected[name]}
          value={amounts[name] ?? ""}
          onChange={({ target }) => onChange(name, target.value)}
        />
      ))}
      {names.map((name) => (
        <p
          key={name}
          id={id + name}
          className={clsx("col-span-2 col-start-2 text-code empty:hidden", remarks.errors[name] ? "text-bad" : "text-warn")}
        >
          {remarks.errors[name] ?? warningOn(remarks, name)}
        </p>
      ))}
    </>
  );
}
