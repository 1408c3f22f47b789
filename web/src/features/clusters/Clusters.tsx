import { Server } from "lucide-react";
import { Link } from "react-router";
import { Removal } from "@/components/Dialog";
import { Card, Page } from "@/components/Layout";
import { Empty } from "@/components/States";
import { PagedTable } from "@/components/Table";
import { Time } from "@/components/Time";
import { Badge } from "@/components/Tone";
import { usePage } from "@/lib/address";
import { api, client } from "@/lib/api";
import { sentence } from "@/lib/words";
import { AddCluster, EditCluster } from "./ClusterDialog";
import { Prices } from "./Prices";
import { Prometheus } from "./Prometheus";

export function Clusters() {
  const clusters = api.useQuery("get", "/clusters", { params: { query: usePage() } }, { refetchInterval: 15_000 });
  return (
    <Page title="Clusters" lead="Where workspaces run." actions={<AddCluster />}>
      <Card flush>
        <PagedTable
          label="Clusters"
          query={clusters}
          rowKey={({ name }) => name}
          empty={
            <Empty icon={Server} title="No clusters yet">
              Add one with a kubeconfig.
            </Empty>
          }
          columns={[
            {
              title: "Name",
              cell: ({ name }) => (
                <Link to={name} className="text-accent hover:underline">
                  {name}
                </Link>
              ),
            },
            {
              title: "Health",
              cell: ({ healthy, problem, unreachableSince }) => (
                <>
                  <Badge dot tone={healthy ? "good" : "bad"}>
                    {healthy ? "Healthy" : unreachableSince ? "Unreachable" : "Needs attention"}
                  </Badge>
                  {problem && <p className="mt-1 text-code text-bad">{sentence(problem)}</p>}
                </>
              ),
            },
            { title: "Version", muted: true, cell: ({ version }) => version },
            { title: "Address", muted: true, cell: ({ server }) => <span className="wrap-anywhere">{server}</span> },
            { title: "Checked", muted: true, cell: ({ checkedAt }) => <Time at={checkedAt} /> },
            {
              title: "Actions",
              actions: true,
              cell: (cluster) => (
                <>
                  <EditCluster cluster={cluster} />
                  <Prometheus cluster={cluster.name} />
                  <Prices cluster={cluster.name} />
                  <Removal
                    verb="Remove"
                    name={cluster.name}
                    loss={`Berth forgets ${cluster.name} and its credential. No workspace may be on it any more.`}
                    remove={() => client.DELETE("/clusters/{cluster}", { params: { path: { cluster: cluster.name } } })}
                  />
                </>
              ),
            },
          ]}
        />
      </Card>
    </Page>
  );
}
