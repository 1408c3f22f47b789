import { TextField } from "@/components/Form";
import { Checkbox } from "@/components/Inputs";
import { Elsewhere, warningOn, type Remarks } from "./AmountFields";
import { grantLists, type GrantList, type GrantTexts } from "./policy";

const wording: Record<GrantList, { label: string; hint: string }> = {
  kinds: { label: "Further kinds", hint: "Such as pytorchjobs.kubeflow.org. An operator may act on them with its own rights." },
  priorityClasses: { label: "Priority classes", hint: "Their pods can evict those of other teams. * is all." },
  taints: { label: "Taints", hint: "Such as dedicated=research. Those of accelerators need no grant." },
  externalIPs: { label: "External IPs", hint: "Addresses that Services may take over." },
  allowFrom: { label: "Admit traffic from", hint: "Workspaces, or blocks such as 10.1.0.0/16." },
  hosts: { label: "Shared hosts", hint: "For routes, although another workspace holds them." },
};

interface Props {
  grants: GrantTexts;
  remarks: Remarks;
  onChange: (grants: GrantTexts) => void;
}

export function GrantFields({ grants, remarks, onChange }: Props) {
  return (
    <div className="space-y-4">
      <div className="grid gap-4 sm:grid-cols-2">
        {grantLists.map((list) => {
          const warning = warningOn(remarks, `grants.${list}`);
          return (
            <TextField
              key={list}
              label={wording[list].label}
              hint={warning ? <span className="text-warn">{warning}</span> : wording[list].hint}
              error={remarks.errors[`grants.${list}`]}
              value={grants.lists[list] ?? ""}
              onChange={({ target }) => onChange({ ...grants, lists: { ...grants.lists, [list]: target.value } })}
            />
          );
        })}
        <Checkbox
          label="Pods may name their node"
          hint="That passes over the scheduler, and so over the taints that keep nodes for others."
          checked={grants.nodeName}
          onChange={({ target }) => onChange({ ...grants, nodeName: target.checked })}
        />
      </div>
      <Elsewhere remarks={remarks} part={(field) => field === "grants"} shown={[]} />
    </div>
  );
}
