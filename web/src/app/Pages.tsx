import type { ComponentType, ReactNode } from "react";
import { createRoutesFromElements, matchRoutes, Navigate, Route, useRoutes } from "react-router";
import { later } from "@/components/later";
import { SignIn } from "@/features/auth/SignIn";
import { Overview } from "@/features/workspace/Overview";
import { InWorkspace, NeedsAdmin, NeedsRole, NotFound, SignedIn } from "./guards";
import { Home } from "./Home";
import { Shell } from "./Shell";

const loaders = new Map<ReactNode, () => Promise<unknown>>();

/** A page that is left out of the first load. */
function page<Name extends string>(load: () => Promise<Record<NoInfer<Name>, ComponentType>>, name: Name) {
  const Page = later(async () => (await load())[name]);
  const element = <Page />;
  loaders.set(element, Page.preload);
  return element;
}

const workspacePages = (
  <Route path="workspaces/:workspace" element={<InWorkspace />}>
    <Route index element={<Overview />} />
    <Route path="catalog" element={page(() => import("@/features/catalog/Catalog"), "Catalog")} />
    <Route path="catalog/*" element={page(() => import("@/features/catalog/ChartPage"), "ChartPage")} />
    <Route path="instances/:name/:tab?" element={page(() => import("@/features/instance/InstancePage"), "InstancePage")} />
    <Route path="capacity" element={page(() => import("@/features/capacity/Capacity"), "WorkspaceCapacity")} />
    <Route path="usage" element={page(() => import("@/features/usage/Usage"), "WorkspaceUsage")} />
    <Route path="members" element={page(() => import("@/features/workspace/Members"), "Members")} />
    <Route path="volumes" element={page(() => import("@/features/workspace/Volumes"), "Volumes")} />
    <Route path="access" element={page(() => import("@/features/access/Access"), "Access")} />
    <Route element={<NeedsRole role="deployer" />}>
      <Route path="deploy" element={page(() => import("@/features/deploy/pages"), "Install")} />
      <Route path="instances/:name/upgrade" element={page(() => import("@/features/deploy/pages"), "Upgrade")} />
      <Route path="secrets" element={page(() => import("@/features/workspace/Secrets"), "Secrets")} />
    </Route>
  </Route>
);

const adminPages = (
  <Route path="admin" element={<NeedsAdmin />}>
    <Route index element={<Navigate replace to="workspaces" />} />
    <Route path="setup" element={page(() => import("./Setup"), "Setup")} />
    <Route path="workspaces" element={page(() => import("@/features/quotas/Workspaces"), "Workspaces")} />
    <Route path="workspaces/:workspace" element={page(() => import("@/features/quotas/WorkspaceSettings"), "WorkspaceSettings")} />
    <Route path="users" element={page(() => import("@/features/users/Users"), "Users")} />
    <Route path="clusters" element={page(() => import("@/features/clusters/Clusters"), "Clusters")} />
    <Route path="clusters/:cluster" element={page(() => import("@/features/capacity/Capacity"), "ClusterCapacity")} />
    <Route path="registries" element={page(() => import("@/features/registries/Registries"), "Registries")} />
    <Route path="presets" element={page(() => import("@/features/presets/Presets"), "Presets")} />
    <Route path="usage" element={page(() => import("@/features/usage/Usage"), "Usage")} />
    <Route path="webhook" element={page(() => import("@/features/webhook/Webhook"), "Webhook")} />
    <Route path="audit" element={page(() => import("@/features/audit/Audit"), "Audit")} />
  </Route>
);

const accountPage = page(() => import("@/features/access/Account"), "Account");

const routes = createRoutesFromElements(
  <>
    <Route path="sign-in" element={<SignIn />} />
    <Route element={<SignedIn />}>
      <Route element={<Shell />}>
        <Route index element={<Home />} />
        <Route path="account" element={accountPage} />
        {workspacePages}
        {adminPages}
        <Route path="*" element={<NotFound />} />
      </Route>
    </Route>
  </>,
);

export const Pages = () => useRoutes(routes);

/** Fetches the script of the page at the address while the guards above it are still asking the server. The page itself reports a failure. */
export function preloadPage() {
  const element = matchRoutes(routes, location.pathname)?.at(-1)?.route.element;
  loaders
    .get(element)?.()
    .catch(() => undefined);
}
