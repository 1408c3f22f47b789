import { useQuery } from "@tanstack/react-query";
import { PackageSearch } from "lucide-react";
import { Navigate, useParams } from "react-router";
import { Unbound } from "@/components/Binding";
import { Button } from "@/components/Button";
import { Page } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { useParam, workspaceAddress } from "@/lib/address";
import { api, body, client, type Schemas } from "@/lib/api";
import { useChart, usePresets } from "@/lib/charts";
import { lastPart } from "@/lib/words";
import { useBinding, useWorkspace } from "@/lib/workspace";
import { DeployPage } from "./DeployPage";
import { valuesFromJson } from "./stored";

function freeName(stem: string, taken: string[]) {
  let name = stem;
  for (let n = 2; taken.includes(name); n++) name = `${stem}-${n}`;
  return name;
}

export function Install() {
  const [chart] = useParam("chart");
  const { name } = useWorkspace();
  const binding = useBinding();
  if (!chart) return <Navigate replace to={`${workspaceAddress(name)}/catalog`} />;
  if (binding) return <NewInstance key={chart} chart={chart} cluster={binding.cluster} />;
  return (
    <Page title={`Deploy ${lastPart(chart)}`}>
      <Unbound />
    </Page>
  );
}

function NewInstance({ chart, cluster }: { chart: string; cluster: string }) {
  const { name: workspace } = useWorkspace();
  const stem = lastPart(chart)
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "-")
    .slice(0, 40);
  useChart(chart, useParam("version")[0]); // Asked for now, so that the form need not wait for it after the others.
  const presets = usePresets(chart);
  const namesakes = api.useQuery(
    "get",
    "/workspaces/{workspace}/instances",
    { params: { path: { workspace }, query: { search: stem, limit: 500 } } },
    { gcTime: 0, refetchOnWindowFocus: false },
  );
  return (
    <Loaded page query={presets}>
      {({ items }) => {
        const preset = items.find(({ defaultIn }) => defaultIn?.includes(workspace))?.name ?? "";
        const name = freeName(stem, namesakes.data?.items.map((instance) => instance.name) ?? []);
        const fresh = { name, cluster, preset, version: "", lifetime: "", valuesYaml: "", baseRevision: 0 };
        return namesakes.isPending ? null : <DeployPage chart={chart} presets={items} fresh={fresh} />;
      }}
    </Loaded>
  );
}

export function Upgrade() {
  const path = { workspace: useWorkspace().name, name: useParams().name ?? "" };
  const query = useQuery({
    queryKey: ["editable", path],
    gcTime: 0,
    refetchInterval: 10_000,
    async queryFn() {
      const answer = await body(client.GET("/workspaces/{workspace}/instances/{name}", { params: { path }, parseAs: "text" }));
      const instance = JSON.parse(answer) as Schemas["Instance"];
      return { ...instance, valuesYaml: instance.valuesYaml ?? valuesFromJson(answer) };
    },
  });
  return (
    <Loaded page query={query}>
      {(instance) =>
        instance.chart.includes("/") ? (
          <ExistingInstance key={instance.createdAt} instance={instance} />
        ) : (
          <WithoutRegistry instance={instance} />
        )
      }
    </Loaded>
  );
}

/** A release that Helm made names its chart, but not the registry. */
function WithoutRegistry({ instance }: { instance: Schemas["Instance"] }) {
  const [chart, setChart] = useParam("chart");
  const charts = api.useQuery("get", "/charts", { params: { query: { search: instance.chart } } });
  if (chart) return <ExistingInstance key={instance.createdAt} instance={{ ...instance, chart }} />;
  return (
    <Page title={`Upgrade ${instance.name}`}>
      <Loaded query={charts}>
        {({ items }) => {
          const namesakes = items.map((item) => item.chart).filter((name) => lastPart(name) === instance.chart);
          return (
            <Empty
              icon={PackageSearch}
              title={`Where does ${instance.chart} come from?`}
              action={namesakes.map((name) => (
                <Button key={name} onClick={() => setChart(name)}>
                  {name}
                </Button>
              ))}
            >
              {namesakes.length > 0
                ? "This release was made outside Berth. Choose its chart to upgrade it."
                : "This release was made outside Berth, and no registry here has a chart of that name. An admin can add one."}
            </Empty>
          );
        }}
      </Loaded>
    </Page>
  );
}

function ExistingInstance({ instance }: { instance: Schemas["Instance"] }) {
  const { name, cluster, chart, version, preset = "", valuesYaml = "", revision } = instance;
  const fresh = { name, cluster, version, preset, valuesYaml, lifetime: "", baseRevision: revision };
  return (
    <Loaded page query={usePresets(chart)}>
      {({ items }) => <DeployPage chart={chart} presets={items} fresh={fresh} instance={instance} />}
    </Loaded>
  );
}
