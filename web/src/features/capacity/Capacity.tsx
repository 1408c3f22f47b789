import { Server } from "lucide-react";
import { useParams } from "react-router";
import { Legend } from "@/components/Bar";
import { ClusterChoice, Unbound, Unreachable } from "@/components/Binding";
import { SearchParam } from "@/components/Inputs";
import { Card, Page } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { Pager } from "@/components/Table";
import { Notice } from "@/components/Tone";
import { usePage, useParam } from "@/lib/address";
import { api, type Schemas } from "@/lib/api";
import { byRank, resource } from "@/lib/quantity";
import { count, sentence } from "@/lib/words";
import { useBinding } from "@/lib/workspace";
import { holdersOf, Node } from "./Node";
import { Sharing } from "./Sharing";

const lead = "What pods have reserved on each node, which decides what else fits.";
const refetchInterval = 10_000;

export function WorkspaceCapacity() {
  const binding = useBinding();
  const path = { workspace: binding?.workspace ?? "", cluster: binding?.cluster ?? "" };
  const query = api.useQuery(
    "get",
    "/workspaces/{workspace}/bindings/{cluster}/capacity",
    { params: { path } },
    { enabled: Boolean(binding), refetchInterval },
  );
  return (
    <Page title="Capacity" lead={lead} actions={<ClusterChoice />}>
      {!binding ? (
        <Unbound />
      ) : binding.unreachableSince && !query.data ? (
        <Unreachable binding={binding} />
      ) : (
        <Loaded query={query}>{(capacity) => <Picture capacity={capacity} workspace={binding.workspace} />}</Loaded>
      )}
    </Page>
  );
}

export function ClusterCapacity() {
  const { cluster = "" } = useParams();
  const query = api.useQuery("get", "/clusters/{cluster}/capacity", { params: { path: { cluster } } }, { refetchInterval });
  return (
    <Page title={cluster} lead={lead} back={{ to: "/admin/clusters", label: "Clusters" }}>
      <Loaded query={query}>{(capacity) => <Picture capacity={capacity} />}</Loaded>
    </Page>
  );
}

function Picture({
  capacity: { nodes, largest, sharing = [], notes, unchecked },
  workspace,
}: {
  capacity: Schemas["Capacity"];
  workspace?: string;
}) {
  const [[search], { after, limit }] = [useParam("search"), usePage()];
  const matching = nodes.filter(({ name }) => name.includes(search));
  const first = Number(after) || 0;
  const holders = holdersOf(workspace);
  return (
    <>
      {unchecked.map(({ what, why }) => (
        <Notice key={what} tone="warn" title={`This may be incomplete or out of date: ${what}`}>
          {sentence(why)}
        </Notice>
      ))}
      {sharing.map((cards) => (
        <Sharing key={cards.resource} sharing={cards} />
      ))}
      <Largest pods={largest} />
      <div className="flex flex-wrap items-center justify-between gap-3 pt-1">
        <h2 className="text-[0.9375rem] font-semibold">{count(nodes.length, "node")}</h2>
        {(nodes.length > 8 || search) && <SearchParam label="Search nodes" />}
        <Legend entries={[...holders, { label: "Free", className: "bg-line" }]} />
      </div>
      {matching.length === 0 && <Empty icon={Server} title={search ? "No node matches" : "No nodes can be seen"} />}
      <ul aria-label="Nodes" className="grid gap-4 md:grid-cols-2">
        {matching.slice(first, first + limit).map((node) => (
          <Node key={node.name} node={node} holders={holders} />
        ))}
      </ul>
      <Pager next={first + limit < matching.length ? String(first + limit) : ""} />
      {notes.map((note) => (
        <Notice key={note} tone="neutral">
          {sentence(note)}
        </Notice>
      ))}
    </>
  );
}

function Largest({ pods }: { pods: Schemas["LargestPod"][] }) {
  if (pods.length === 0) return null;
  return (
    <Card title="The most that one new pod could get" lead="A workspace’s quota may allow less.">
      <dl className="grid grid-cols-[repeat(auto-fit,minmax(8.5rem,1fr))] gap-x-6 gap-y-4">
        {pods
          .toSorted((a, b) => byRank(a.by, b.by))
          .map(({ by, node, taints, resources }) => (
            <div key={by}>
              <dt className="text-muted">{resource(by).label}</dt>
              <dd className="text-muted">
                <span className="text-xl font-semibold tracking-tight text-ink">{resource(by).format(resources[by] ?? 0)}</span>{" "}
                <span className="inline-block">on {node}</span>
                {taints && <span className="block text-xs">if it tolerates {taints.join(", ")}</span>}
              </dd>
            </div>
          ))}
      </dl>
    </Card>
  );
}
