import { TextField } from "@/components/Form";
import { resource } from "@/lib/quantity";
import { Elsewhere, warningOn, type AmountProps } from "./AmountFields";

const prefix = "guaranteed.";

/** A field for each accelerator that pods ask for by name. Kueue cannot lend the devices of claims. */
export function GuaranteeFields({ amounts, remarks, onChange }: AmountProps) {
  const offered = remarks.enforced.filter((key) => key.startsWith("requests.") && resource(key).accelerator);
  const set = Object.keys(amounts).filter((name) => name.startsWith(prefix));
  const names = [...new Set([...["nvidia.com/gpu", ...offered].map((key) => prefix + key.replace(/^requests\./, "")), ...set])];
  return (
    <div className="space-y-4">
      <div className="grid gap-4 sm:grid-cols-2 md:grid-cols-3">
        {names.map((name) => (
          <TextField
            key={name}
            label={`Guaranteed ${resource(name.slice(prefix.length)).label}`}
            hint={warningOn(remarks, name) ? <span className="text-warn">{warningOn(remarks, name)}</span> : "Empty is none"}
            error={remarks.errors[name]}
            value={amounts[name] ?? ""}
            onChange={({ target }) => onChange(name, target.value)}
          />
        ))}
      </div>
      <Elsewhere remarks={remarks} part={(field) => field.startsWith("guaranteed")} shown={names} />
    </div>
  );
}
