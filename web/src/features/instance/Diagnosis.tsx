import { CircleCheck, ScrollText } from "lucide-react";
import { useNavigate } from "react-router";
import { LinkButton } from "@/components/Button";
import { Findings, Unchecked } from "@/components/Findings";
import { Card } from "@/components/Layout";
import { isPending } from "@/components/Status";
import { instanceAddress, withQuery } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { sentence } from "@/lib/words";
import { useCan } from "@/lib/workspace";
import type { Instance } from "./instance";

/** What is wrong now, or else what was wrong when the last operation failed. */
export function Diagnosis({ instance, diagnostics }: { instance: Instance; diagnostics?: Schemas["Diagnostics"] }) {
  const { findings = [], unchecked = [], verdict } = diagnostics?.report ?? {};
  const earlier = instance.operation.findings ?? [];
  const [deployer, navigate] = [useCan("deployer"), useNavigate()];
  const change = (focus: Schemas["Value"]) => void navigate(`${instanceAddress(instance)}/upgrade`, { state: { focus } });
  if (findings.length + unchecked.length + earlier.length > 0) {
    return (
      <Card title="Diagnosis" lead={findings.length === 0 && earlier.length > 0 && "As it was when the operation failed."}>
        <div className="space-y-4">
          <Findings
            findings={findings.length > 0 ? findings : earlier}
            onValue={deployer && !isPending(instance) ? change : undefined}
            action={(finding) => deployer && <LogLink {...{ instance, finding }} pods={diagnostics?.pods ?? []} />}
          />
          <Unchecked things={unchecked} />
        </div>
      </Card>
    );
  }
  if (!diagnostics || verdict !== "runs" || instance.status !== "deployed" || instance.health.state !== "healthy") return null;
  return (
    <p className="flex gap-2 font-medium text-good">
      <CircleCheck className="mt-0.5" /> {sentence(diagnostics.summary)}
    </p>
  );
}

/** Leads to the run that ended, if the finding is about a container that was restarted. */
function LogLink({
  instance,
  finding: { object, container },
  pods,
}: {
  instance: Instance;
  finding: Schemas["Finding"];
  pods: Schemas["PodState"][];
}) {
  const pod = pods
    .filter(({ workload }) => workload.kind === object?.kind && workload.name === object.name)
    .find(({ containers }) => containers.some(({ name, restarts }) => name === container && restarts > 0));
  if (!pod) return null;
  return (
    <LinkButton small to={withQuery(`${instanceAddress(instance)}/logs`, { pod: pod.name, container, previous: "true" })}>
      <ScrollText /> Read the log
    </LinkButton>
  );
}
