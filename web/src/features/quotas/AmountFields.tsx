import clsx from "clsx";
import { Plus } from "lucide-react";
import { Button } from "@/components/Button";
import { Dialog, DialogButtons } from "@/components/Dialog";
import { Field, Form, TextField } from "@/components/Form";
import { Input } from "@/components/Inputs";
import { Notice } from "@/components/Tone";
import type { Schemas } from "@/lib/api";
import { resource } from "@/lib/quantity";
import { sentence } from "@/lib/words";
import { inWords } from "./amountWords";
import type { Amounts } from "./policy";

export interface Remarks {
  errors: Partial<Record<string, string>>;
  warnings: Schemas["BindingWarning"][];
  /** The defaults that containers get, whether or not the admin set them. */
  injected: Amounts;
  /** The keys of the quota as the cluster gets it, which has one for each accelerator on offer. */
  enforced: string[];
}

export interface AmountProps {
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

export function QuotaFields({ amounts, remarks, onChange }: AmountProps) {
  const set = Object.keys(amounts).filter((name) => name.startsWith("quota."));
  const names = [...new Set([...[...Object.keys(usualKeys), ...remarks.enforced].map((key) => `quota.${key}`), ...set])];
  return (
    <div className="space-y-4">
      <div className="grid grid-cols-2 gap-4 md:grid-cols-3">
        {names.map((name) => (
          <QuotaField key={name} {...{ name, amounts, remarks, onChange }} />
        ))}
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

function QuotaField({ name, amounts, remarks, onChange }: AmountProps & { name: string }) {
  const [key, warning, text] = [name.slice("quota.".length), warningOn(remarks, name), amounts[name] ?? ""];
  const words = inWords(key, text);
  const usual = usualKeys[key] ?? (resource(key).accelerator && acceleratorHint);
  return (
    <Field
      label={resource(key).label}
      hint={warning ? <span className="text-warn">{warning}</span> : !words && usual}
      error={remarks.errors[name]}
    >
      {(control) => (
        <>
          <Input
            {...control}
            aria-describedby={clsx(`${control.id}-words`, control["aria-describedby"])}
            value={text}
            onChange={({ target }) => onChange(name, target.value)}
          />
          <p id={`${control.id}-words`} className="mt-1.5 text-code text-muted empty:hidden">
            {words}
          </p>
        </>
      )}
    </Field>
  );
}
