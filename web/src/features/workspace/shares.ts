import { useQueries } from "@tanstack/react-query";
import { api } from "@/lib/api";
import { useWorkspace } from "@/lib/workspace";

export const sharesOf = (workspace: string, cluster: string) =>
  api.queryOptions("get", "/workspaces/{workspace}/bindings/{cluster}/shares", { params: { path: { workspace, cluster } } });

/** What each instance holds, by its name. A cluster that does not answer says nothing of its instances. */
export function useShares() {
  const { name, bindings } = useWorkspace();
  const answers = useQueries({ queries: bindings.map(({ cluster }) => sharesOf(name, cluster)) });
  return new Map(answers.flatMap(({ data, isSuccess }) => (isSuccess ? data.items : [])).map((share) => [share.instance, share]));
}
