import { Box } from "lucide-react";
import { Link } from "react-router";
import { Unreachable } from "@/components/Binding";
import { LinkButton } from "@/components/Button";
import { CodeBlock } from "@/components/Code";
import { Extend } from "@/components/Extend";
import { Card, Facts } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { Expiry, isPending } from "@/components/Status";
import { Table } from "@/components/Table";
import { Time } from "@/components/Time";
import { Badge } from "@/components/Tone";
import { instanceAddress, withQuery, workspaceAddress } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { useCan, useUnreachable } from "@/lib/workspace";
import { Diagnosis } from "./Diagnosis";
import { useDiagnostics, type Instance } from "./instance";

interface Live {
  instance: Instance;
  diagnostics: Schemas["Diagnostics"];
}

export function Summary({ instance }: { instance: Instance }) {
  const query = useDiagnostics(instance);
  const away = useUnreachable(instance.cluster);
  const gone = instance.status === "uninstalled";
  const begun = instance.revision > 0 && !gone && (query.data !== undefined || !isPending(instance));
  return (
    <div className="grid items-start gap-5 xl:grid-cols-[minmax(0,1fr)_20rem]">
      <div className="min-w-0 space-y-5">
        <Diagnosis instance={instance} diagnostics={gone || away ? undefined : query.data} />
        {away ? (
          <Unreachable binding={away} />
        ) : (
          <Card flush title="Pods">
            {begun ? (
              <Loaded query={query}>{(diagnostics) => <Pods {...{ instance, diagnostics }} />}</Loaded>
            ) : (
              <Empty icon={Box} title={gone ? "No pods" : "No pods yet"} />
            )}
          </Card>
        )}
        {instance.notes && (
          <Card title="Notes from the chart">
            <CodeBlock label="the notes" text={instance.notes.trim()} />
          </Card>
        )}
      </div>
      <div className="min-w-0 space-y-5">
        {query.data && !gone && <Addresses instance={instance} diagnostics={query.data} />}
        <About instance={instance} claims={query.data?.claims ?? []} />
      </div>
    </div>
  );
}

function Pods({ instance, diagnostics }: Live) {
  const deployer = useCan("deployer");
  const toneOf = ({ ready, status }: Schemas["PodState"]) =>
    ready ? "good" : /Err|BackOff|OOM|Fail|Evict|Invalid/.test(status) ? "bad" : "neutral";
  return (
    <Table
      label="Pods"
      rows={diagnostics.pods}
      rowKey={({ name }) => name}
      empty={<Empty icon={Box} title="No pods" />}
      columns={[
        { title: "Pod", cell: ({ name }) => name },
        {
          title: "Status",
          cell: (pod) => (
            <Badge dot tone={toneOf(pod)}>
              {pod.status === "Running" && !pod.ready ? "Not ready" : pod.status}
            </Badge>
          ),
        },
        { title: "Restarts", muted: true, cell: ({ restarts }) => restarts },
        { title: "Node", muted: true, cell: ({ node }) => node },
        deployer && {
          title: "Actions",
          actions: true,
          cell: ({ name }) => (
            <LinkButton
              small
              look="quiet"
              aria-label={`Logs of ${name}`}
              to={withQuery(`${instanceAddress(instance)}/logs`, { pod: name })}
            >
              Logs
            </LinkButton>
          ),
        },
      ]}
    />
  );
}

const reaches = { cluster: "From other pods", nodes: "On every node", outside: "From outside the cluster" };

function Addresses({ instance, diagnostics: { addresses } }: Live) {
  const deployer = useCan("deployer");
  if (addresses.length === 0) return null;
  const entries = addresses.map(({ address, reach }) => ({ label: reaches[reach], text: address }));
  if (deployer) entries.push({ label: "From your computer", text: `berth open ${instance.name} -w ${instance.workspace}` });
  return (
    <Card title="Addresses">
      <ul className="space-y-3">
        {entries.map(({ label, text }, index) => (
          <li key={index}>
            <p className="mb-1 flex justify-between text-code text-muted">
              {label}
              {/^https?:\/\//.test(text) && (
                <a href={text} target="_blank" rel="noopener noreferrer" className="link">
                  Open
                </a>
              )}
            </p>
            <CodeBlock label={text} text={text} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

function About({ instance, claims }: { instance: Instance; claims: Schemas["ClaimState"][] }) {
  const { name, workspace, chart, version, revision, preset, cluster, namespace, createdAt, expiresAt, status } = instance;
  const runs = status !== "stopped" && status !== "uninstalling" && status !== "uninstalled";
  const extend = useCan("deployer") && runs && <Extend name={name} expiresAt={expiresAt} />;
  return (
    <Card title="Details" actions={extend}>
      <Facts
        of={{
          Chart: (
            <Link className="link" to={withQuery(`${workspaceAddress(workspace)}/catalog/${chart}`, { version })}>
              {chart}
            </Link>
          ),
          Preset: preset,
          Revision: revision,
          Cluster: cluster,
          Namespace: namespace,
          Volumes:
            claims.length > 0 &&
            claims.map((claim) => <p key={claim.name}>{`${claim.name}, ${claim.size}, ${claim.status.toLowerCase()}`}</p>),
          Created: <Time at={createdAt} />,
          Stops: runs && (expiresAt ? <Expiry at={expiresAt} /> : "Never"),
        }}
      />
    </Card>
  );
}
