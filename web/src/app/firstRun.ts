import { api, type Schemas } from "@/lib/api";

export type StepName = keyof Schemas["FirstRun"];

export const stepTitles: Record<StepName, string> = {
  cluster: "Connect a cluster",
  registry: "Add a registry",
  workspace: "Create a workspace",
  quota: "Give it a quota",
  release: "Deploy a chart",
  running: "See it run",
};

export const stepNames = Object.keys(stepTitles) as StepName[];

export const setupAddress = "/admin/setup";

/** The steps as the server finds them, so that work done in another tab or a terminal counts too. */
export const useFirstRun = () => api.useQuery("get", "/first-run", {}, { refetchInterval: 3000 });

export const nextStep = (run: Schemas["FirstRun"]) => stepNames.find((name) => !run[name].done);
