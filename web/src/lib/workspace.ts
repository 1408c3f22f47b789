import { createContext, use } from "react";
import { useParam } from "./address";
import type { Schemas } from "./api";

export type Role = Schemas["Workspace"]["role"];

export const roles: Role[] = ["viewer", "deployer", "owner"];

export const includes = (held: Role, needed: Role) => roles.indexOf(held) >= roles.indexOf(needed);

export const WorkspaceContext = createContext<Schemas["Workspace"] | null>(null);

/** The workspace that the address names. */
export function useWorkspace() {
  const workspace = use(WorkspaceContext);
  if (!workspace) throw new Error("useWorkspace needs a route below a workspace");
  return workspace;
}

export const useCan = (needed: Role) => includes(useWorkspace().role, needed);

/** The binding that the address names, or else the workspace's first. */
export function useBinding() {
  const { bindings } = useWorkspace();
  const [cluster] = useParam("cluster");
  return bindings.find((binding) => binding.cluster === cluster) ?? bindings[0];
}

/** The workspace's binding on a cluster, if that cluster does not answer. */
export const useUnreachable = (cluster: string) =>
  useWorkspace().bindings.find((binding) => binding.cluster === cluster && binding.unreachableSince);
