import { Box } from "lucide-react";
import { LinkButton } from "@/components/Button";
import { Empty } from "@/components/States";
import { Table } from "@/components/Table";
import { Badge } from "@/components/Tone";
import { brief } from "@/lib/quantity";
import { sentence } from "@/lib/words";
import { useCan } from "@/lib/workspace";
import { nameOf, type Instance, type Live } from "./instance";
import { logAddress, logOf, type Pod } from "./logChoice";

export const podStatus = ({ status, ready }: Pod) => (status === "Running" && !ready ? "Not ready" : status);

function toneOf({ ready, failing, status }: Pod) {
  if (ready) return "good";
  return failing || /Err|BackOff|OOM|Fail|Evict|Invalid/.test(status) ? "bad" : status === "Queued" ? "accent" : "neutral";
}

export function Pods({ instance, diagnostics }: Live) {
  const { pods } = diagnostics;
  const deployer = useCan("deployer");
  const several = new Set(pods.map(({ workload }) => nameOf(workload))).size > 1;
  return (
    <Table
      label="Pods"
      rows={pods}
      rowKey={({ name }) => name}
      empty={<NoPods {...{ instance, diagnostics }} />}
      columns={[
        {
          title: "Pod",
          cell: ({ name, workload }) => (
            <>
              {name}
              {(several || workload.kind !== "Deployment") && <p className="text-xs font-normal text-muted">{nameOf(workload)}</p>}
            </>
          ),
        },
        {
          title: "Status",
          cell: (pod) => (
            <Badge dot tone={toneOf(pod)}>
              {podStatus(pod)}
            </Badge>
          ),
        },
        { title: "Restarts", muted: true, cell: ({ restarts }) => restarts },
        { title: "Node", muted: true, cell: ({ node }) => node && <span className="whitespace-nowrap">{node}</span> },
        pods.some((pod) => devicesOf(pod).length > 0) && {
          title: "Devices",
          muted: true,
          cell: (pod) => devicesOf(pod).length > 0 && devicesOf(pod).map((text, index) => <p key={index}>{text}</p>),
        },
        deployer && {
          title: "Actions",
          actions: true,
          cell: (pod) => (
            <LinkButton small look="quiet" aria-label={`Logs of ${pod.name}`} to={logAddress(instance, logOf(pod))}>
              Logs
            </LinkButton>
          ),
        },
      ]}
    />
  );
}

function devicesOf({ accelerators = {}, devices = [] }: Pod) {
  const claimed = devices.map(({ classes, allocated }) => `${classes.join(", ")}: ${allocated.join(", ") || "none allocated"}`);
  return [brief(accelerators), ...claimed].filter(Boolean);
}

/** Says why there are none, where Berth knows. */
export function NoPods({ instance, diagnostics }: { instance: Instance; diagnostics?: Live["diagnostics"] }) {
  const waiting = diagnostics?.queues.find(({ state }) => state === "waiting");
  const starting = instance.action && instance.action !== "stop" && instance.action !== "uninstall";
  const progress = instance.position ? "nothing is applied while it waits in line" : starting && instance.operation.progress;
  return (
    <Empty icon={Box} title={waiting || starting ? "No pods yet" : "No pods"}>
      {waiting ? `${nameOf(waiting.workload)} gets its pods when queue ${waiting.queue} admits it.` : progress && `${sentence(progress)}.`}
    </Empty>
  );
}
