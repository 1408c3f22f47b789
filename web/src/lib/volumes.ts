import { api, type Schemas } from "./api";

/** The volumes of a binding, less those that are being deleted. */
export function useVolumes(path: { workspace: string; cluster: string }) {
  return api.useQuery(
    "get",
    "/workspaces/{workspace}/bindings/{cluster}/volumes",
    { params: { path, query: { limit: 500 } } },
    { gcTime: 0, select: ({ items }) => items.filter(({ state }) => state !== "deleting") },
  );
}

export const listVolumes = (volumes: Schemas["Volume"][]) => volumes.map(({ name, size }) => `${name} (${size})`).join(", ");
