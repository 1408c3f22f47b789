import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { body, client, type Schemas } from "@/lib/api";
import { useDebounced } from "@/lib/debounce";
import type { Draft } from "./draft";

export function requestOf(chart: string, { name, cluster, version, preset, lifetime, valuesYaml }: Draft): Schemas["DeployRequest"] {
  return { name, cluster, chart, version, preset, valuesYaml, lifetime: lifetime ? `${lifetime}s` : undefined };
}

/** Checks the draft whenever typing pauses. The last report stays on screen until the next one is in. */
export function useCheck(workspace: string, chart: string, draft: Draft, enabled: boolean) {
  const settled = useDebounced(draft);
  const request = requestOf(chart, settled);
  const query = useQuery({
    queryKey: ["check", workspace, request, settled.baseRevision],
    queryFn: ({ signal }) =>
      body(client.POST("/workspaces/{workspace}/checks", { params: { path: { workspace } }, body: request, signal })),
    enabled: enabled && settled === draft,
    placeholderData: keepPreviousData,
    gcTime: 0,
    refetchInterval: 30_000, // Others use the quota and the nodes too.
  });
  const waiting = settled !== draft || query.isPlaceholderData || query.isPending;
  return {
    report: enabled && !query.isError ? query.data : undefined,
    /** The report, if any, is about an earlier state of the draft. */
    checking: enabled && waiting,
    error: enabled && !waiting ? query.error : null,
    again: () => query.refetch(),
  };
}

export type Check = ReturnType<typeof useCheck>;
