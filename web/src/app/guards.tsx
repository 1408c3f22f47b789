import { useQuery } from "@tanstack/react-query";
import { Compass } from "lucide-react";
import { Navigate, Outlet, useLocation, useParams } from "react-router";
import { AccessDenied } from "@/components/AccessDenied";
import { Outages } from "@/components/Binding";
import { LinkButton } from "@/components/Button";
import { Empty, Loaded } from "@/components/States";
import { withQuery } from "@/lib/address";
import { api, body, client, problemOf } from "@/lib/api";
import { learnResources } from "@/lib/quantity";
import { MeContext, useMe, useSession } from "@/lib/session";
import { includes, useWorkspace, WorkspaceContext, type Role } from "@/lib/workspace";

function useResourceNouns() {
  return useQuery({
    queryKey: ["resources"],
    staleTime: "static",
    queryFn: async () => {
      const { items } = await body(client.GET("/resources"));
      learnResources(items);
      return items;
    },
  });
}

/** Sends a visitor to sign in, and then back here. So too when a session ends. */
export function SignedIn() {
  const session = useSession();
  const resources = useResourceNouns();
  const { pathname, search, hash } = useLocation();
  const next = pathname === "/" ? "" : pathname + search + hash;
  if (session.data === null) return <Navigate replace to={withQuery("/sign-in", { next })} />;
  if (session.data === undefined || resources.data === undefined) {
    return (
      <Loaded<unknown> page query={session.data ? resources : session}>
        {() => null}
      </Loaded>
    );
  }
  return (
    <MeContext value={session.data}>
      <Outlet />
    </MeContext>
  );
}

export function InWorkspace() {
  const { workspace = "" } = useParams();
  const query = api.useQuery("get", "/workspaces/{workspace}", { params: { path: { workspace } } }, { refetchInterval: 10_000 });
  if (problemOf(query.error)?.status === 404) {
    return (
      <Empty page icon={Compass} title="No such workspace" action={<LinkButton to="/">Back to your workspace</LinkButton>}>
        Either {workspace} does not exist, or you are not a member. Seeing a workspace needs the viewer role in it.
      </Empty>
    );
  }
  if (!query.data) {
    return (
      <Loaded page query={query}>
        {() => null}
      </Loaded>
    );
  }
  return (
    <WorkspaceContext key={workspace} value={query.data}>
      <Outages />
      <Outlet />
    </WorkspaceContext>
  );
}

export function NeedsRole({ role }: { role: Role }) {
  const workspace = useWorkspace();
  return includes(workspace.role, role) ? <Outlet /> : <AccessDenied needs={role} workspace={workspace} />;
}

export function NeedsAdmin() {
  return useMe().admin ? <Outlet /> : <AccessDenied needs="admin" />;
}

export function NotFound() {
  return (
    <Empty page icon={Compass} title="Page not found" action={<LinkButton to="/">Back to your workspace</LinkButton>}>
      Nothing is at this address.
    </Empty>
  );
}
