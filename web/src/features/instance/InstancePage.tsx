import { useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { Navigate, useParams } from "react-router";
import { AccessDenied } from "@/components/AccessDenied";
import { Unreachable } from "@/components/Binding";
import { IdleNotice } from "@/components/GpuUse";
import { HealthBadge, HealthNotice, unlessOutdated, useOutdated } from "@/components/Health";
import { Page, Tabs } from "@/components/Layout";
import { Loaded } from "@/components/States";
import { isPending, Status } from "@/components/Status";
import { instanceAddress, workspaceAddress } from "@/lib/address";
import { api, problemOf } from "@/lib/api";
import { useCan, useUnreachable, useWorkspace } from "@/lib/workspace";
import { Actions } from "./Actions";
import { Events } from "./Events";
import { History } from "./History";
import type { Instance } from "./instance";
import { Logs } from "./Logs";
import { Origins } from "./Origins";
import { Progress } from "./Progress";
import { Summary } from "./Summary";

const views = [
  { tab: "", label: "Overview", View: Summary },
  { tab: "logs", label: "Logs", View: Logs },
  { tab: "events", label: "Events", View: Events },
  { tab: "values", label: "Values", View: Origins },
  { tab: "history", label: "History", View: History },
];

export function InstancePage() {
  const { name = "", tab = "" } = useParams();
  const [workspace, deployer] = [useWorkspace(), useCan("deployer")];
  const query = api.useQuery(
    "get",
    "/workspaces/{workspace}/instances/{name}",
    { params: { path: { workspace: workspace.name, name } } },
    { gcTime: 0, refetchInterval: ({ state }) => (state.data && isPending(state.data) ? (state.data.position ? 2500 : 1000) : 5000) },
  );
  const outdated = useOutdated(query);
  // It was here a moment ago, so it has been uninstalled.
  if (query.data && problemOf(query.error)?.status === 404) return <Navigate replace to={workspaceAddress(workspace.name)} />;
  if (tab === "logs" && !deployer) return <AccessDenied needs="deployer" workspace={workspace} />;
  return (
    <Loaded page query={query}>
      {(instance) => <InstanceView key={instance.name} instance={instance} tab={tab} outdated={outdated} />}
    </Loaded>
  );
}

function InstanceView({ instance, tab, outdated }: { instance: Instance; tab: string; outdated: boolean }) {
  const { workspace, name, status, revision, chart, version } = instance;
  const deployer = useCan("deployer");
  const health = unlessOutdated(instance.health, outdated);
  // An operation tells how it goes, but one that waits tells nothing of the revision that runs.
  const showsHealth = !instance.action || Boolean(health.stale) || (Boolean(instance.position) && revision > 0 && status !== "stopped");
  const queries = useQueryClient();
  const away = useUnreachable(instance.cluster);
  // History, values and pods all follow from the instance's state.
  useEffect(() => void queries.invalidateQueries(undefined, { cancelRefetch: false }), [queries, status, revision, instance.health.state]);

  const address = instanceAddress(instance);
  const View = views.find((view) => view.tab === tab)?.View;
  if (!View) return <Navigate replace to={address} />;
  const tabs = views
    .filter((view) => deployer || view.tab !== "logs")
    .map((view) => ({ label: view.label, to: view.tab ? `${address}/${view.tab}` : address, current: view.tab === tab }));
  return (
    <Page
      title={name}
      badge={
        <>
          <Status status={status} action={instance.action} position={instance.position} />
          {health.state !== status && <HealthBadge health={health} />}
        </>
      }
      lead={`${chart} ${version}`}
      back={{ to: workspaceAddress(workspace), label: workspace }}
      actions={deployer && <Actions instance={instance} />}
    >
      <Progress instance={instance} />
      {showsHealth && <HealthNotice health={health} />}
      <IdleNotice instance={instance} />
      <Tabs label="Instance" tabs={tabs} />
      {away && ["logs", "events"].includes(tab) ? <Unreachable binding={away} /> : <View instance={instance} />}
    </Page>
  );
}
