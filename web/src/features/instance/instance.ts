import { api, type Schemas } from "@/lib/api";

export type Instance = Schemas["Instance"];

export const pathOf = ({ workspace, name }: Instance) => ({ workspace, name });

export interface Live {
  instance: Instance;
  diagnostics: Schemas["Diagnostics"];
}

export const nameOf = ({ kind, name }: Schemas["Object"]) => `${kind} ${name}`;

/** The revision is counted only once an operation ends, so a first install has pods while it is still 0. */
export const isOnCluster = ({ revision, action, status, position }: Instance) =>
  (revision > 0 || (Boolean(action) && !position)) && status !== "uninstalled";

/** What is on the cluster now. */
export function useDiagnostics(instance: Instance) {
  const busy = instance.operation.state === "queued" || instance.operation.state === "running";
  return api.useQuery(
    "get",
    "/workspaces/{workspace}/instances/{name}/diagnostics",
    { params: { path: pathOf(instance) } },
    { enabled: isOnCluster(instance), refetchInterval: busy ? 2000 : 5000, gcTime: 0 },
  );
}

export const operationNames: Record<Schemas["Operation"]["kind"], { noun: string; doing: string }> = {
  install: { noun: "Install", doing: "Installing" },
  upgrade: { noun: "Upgrade", doing: "Upgrading" },
  rollback: { noun: "Rollback", doing: "Rolling back" },
  uninstall: { noun: "Uninstall", doing: "Uninstalling" },
  stop: { noun: "Stop", doing: "Stopping" },
  resume: { noun: "Resume", doing: "Resuming" },
  adopt: { noun: "Change outside Berth", doing: "Adopting" },
};
