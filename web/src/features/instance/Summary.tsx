import { Link } from "react-router";
import { Unreachable } from "@/components/Binding";
import { CodeBlock } from "@/components/Code";
import { Extend } from "@/components/Extend";
import { Card, Facts } from "@/components/Layout";
import { Loaded } from "@/components/States";
import { Expiry, mayExpire } from "@/components/Status";
import { Time } from "@/components/Time";
import { withQuery, workspaceAddress } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { useCan, useUnreachable } from "@/lib/workspace";
import { Diagnosis } from "./Diagnosis";
import { Gpus } from "./Gpus";
import { isOnCluster, useDiagnostics, type Instance, type Live } from "./instance";
import { NoPods, Pods } from "./Pods";
import { Queues } from "./Queues";

export function Summary({ instance }: { instance: Instance }) {
  const query = useDiagnostics(instance);
  const away = useUnreachable(instance.cluster);
  const diagnostics = isOnCluster(instance) ? query.data : undefined;
  return (
    <div className="grid items-start gap-5 xl:grid-cols-[minmax(0,1fr)_20rem]">
      <div className="min-w-0 space-y-5">
        <Diagnosis instance={instance} diagnostics={away ? undefined : diagnostics} />
        {diagnostics && !away && <Queues queues={diagnostics.queues} />}
        {away ? (
          <Unreachable binding={away} />
        ) : (
          <Card flush title="Pods">
            {isOnCluster(instance) ? (
              <Loaded query={query}>{(diagnostics) => <Pods {...{ instance, diagnostics }} />}</Loaded>
            ) : (
              <NoPods instance={instance} />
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
        <Gpus instance={instance} />
        {diagnostics && <Addresses {...{ instance, diagnostics }} />}
        <About instance={instance} claims={diagnostics?.claims ?? []} />
      </div>
    </div>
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
  const { name, workspace, chart, version, revision, preset, cluster, namespace, createdAt, expiresAt } = instance;
  const runs = mayExpire(instance);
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
