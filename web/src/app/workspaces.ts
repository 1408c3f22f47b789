import { useEffect } from "react";
import { useMatch } from "react-router";
import { api } from "@/lib/api";
import { useMe } from "@/lib/session";
import { recall, remember } from "@/lib/storage";

/** The user's workspaces, and the one that they are in, or were in last. */
export function useWorkspaces() {
  const key = `workspace:${useMe().username}`;
  const query = api.useQuery("get", "/workspaces", { params: { query: { limit: 500 } } });
  const listed = query.data?.items ?? [];
  const named = useMatch("/workspaces/:workspace/*")?.params.workspace;
  // It may lie beyond the first page of the list.
  const { data: open } = api.useQuery(
    "get",
    "/workspaces/{workspace}",
    { params: { path: { workspace: named ?? "" } } },
    { enabled: !!named },
  );
  useEffect(() => {
    if (open) remember(key, open.name);
  }, [key, open]);
  const last = named ?? recall(key);
  const current = open ?? listed.find(({ name }) => name === last) ?? listed[0];
  const names = [...new Set([...listed, ...(current ? [current] : [])].map(({ name }) => name))];
  return { query, names, current };
}
