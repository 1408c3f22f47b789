import { api, type Schemas } from "./api";

/** The volumes of a binding, or of one instance in it, less those that are being deleted. */
export function useVolumes(path: { workspace: string; cluster: string }, instance?: string) {
  return api.useQuery(
    "get",
    "/workspaces/{workspace}/bindings/{cluster}/volumes",
    { params: { path, query: { instance, limit: 500 } } },
    { gcTime: 0, select: ({ items }) => items.filter(({ state }) => state !== "deleting") },
  );
}

export const listVolumes = (volumes: Schemas["Volume"][]) => volumes.map(({ name, size }) => `${name} (${size})`).join(", ");
