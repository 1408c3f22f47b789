import { keepPreviousData } from "@tanstack/react-query";
import { api } from "./api";

const minute = 60_000;

export const isPreRelease = (version: string) => /^[^+]*-/.test(version);

/** One version of a chart, the newest unless named. The last one stays on screen while another loads. */
export const useChart = (chart: string, version: string) =>
  api.useQuery(
    "get",
    "/charts/details",
    { params: { query: { chart, version: version || undefined } } },
    { staleTime: minute, placeholderData: keepPreviousData, refetchOnWindowFocus: false },
  );

/** A chart's versions, newest first, always with the one in use among them. */
export function useVersions(chart: string, current: string) {
  const { data } = api.useQuery("get", "/charts/versions", { params: { query: { chart, limit: 500 } } }, { staleTime: minute });
  const versions = data?.items.map(({ version }) => version) ?? [];
  return versions.includes(current) ? versions : [current, ...versions];
}

/** Whether a registry answers and has charts. Each has a request of its own, so that a slow one holds up no other. */
export const useRegistryStatus = (registry: string) =>
  api.useQuery(
    "get",
    "/registries/{registry}/status",
    { params: { path: { registry } } },
    { refetchInterval: ({ state }) => (state.data?.state === "checking" ? 2_000 : minute / 2) },
  );

export const usePresets = (chart: string) => api.useQuery("get", "/presets", { params: { query: { chart, limit: 500 } } });
