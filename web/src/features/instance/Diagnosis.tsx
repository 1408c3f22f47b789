import { CircleCheck, ScrollText } from "lucide-react";
import { useNavigate } from "react-router";
import { LinkButton } from "@/components/Button";
import { Findings, Unchecked } from "@/components/Findings";
import { Card } from "@/components/Layout";
import { isPending } from "@/components/Status";
import { instanceAddress } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { sentence } from "@/lib/words";
import { useCan } from "@/lib/workspace";
import type { Instance } from "./instance";
import { logAddress, mostTelling } from "./logChoice";

/** What is wrong now, or else what was wrong when the last operation failed. */
export function Diagnosis({ instance, diagnostics }: { instance: Instance; diagnostics?: Schemas["Diagnostics"] }) {
  const { findings = [], verdict } = diagnostics?.report ?? {};
  // An operation and a queue say themselves what is awaited.
  const unchecked = instance.action || instance.health.state === "queued" ? [] : (diagnostics?.report.unchecked ?? []);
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

/** Leads to the log of the container that a finding is about: to the run that ended, if it was restarted. */
function LogLink({
  instance,
  finding: { object, container },
  pods,
}: {
  instance: Instance;
  finding: Schemas["Finding"];
  pods: Schemas["PodState"][];
}) {
  const own = pods.filter(({ workload }) => workload.kind === object?.kind && workload.name === object.name);
  const pod = mostTelling(own.filter(({ containers }) => containers.some(({ name, hasLog }) => name === container && hasLog)));
  const blamed = pod?.containers.find(({ name }) => name === container);
  if (!pod || !blamed) return null;
  const previous = pod.failing && pod.log.container === blamed.name ? pod.log.previous : blamed.restarts > 0;
  return (
    <LinkButton small to={logAddress(instance, { pod: pod.name, container: blamed.name, previous })}>
      <ScrollText /> Read the log
    </LinkButton>
  );
}
