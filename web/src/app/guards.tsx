import { Compass } from "lucide-react";
import { useState } from "react";
import { Navigate, Outlet, useLocation, useParams } from "react-router";
import { AccessDenied } from "@/components/AccessDenied";
import { Outages } from "@/components/Binding";
import { LinkButton } from "@/components/Button";
import { Empty, Loaded } from "@/components/States";
import { useDraftsOf } from "@/features/auth/signOut";
import { withQuery } from "@/lib/address";
import { api, problemOf } from "@/lib/api";
import { MeContext, useMe, useSession } from "@/lib/session";
import { includes, useWorkspace, WorkspaceContext, type Role } from "@/lib/workspace";
import { useResourceNouns } from "./resources";

/** Sends a visitor to sign in, and then back here. So too when a session ends. */
export function SignedIn() {
  const session = useSession();
  const resources = useResourceNouns();
  useDraftsOf(session.data?.username);
  const { pathname, search, hash } = useLocation();
  const next = pathname === "/" ? "" : pathname + search + hash;
  const [wasSignedIn, setWasSignedIn] = useState(false);
  if (session.data && !wasSignedIn) setWasSignedIn(true);
  if (session.data === null) return <Navigate replace to={withQuery("/sign-in", { next })} state={{ wasSignedIn }} />;
  if (session.data === undefined || resources.data === undefined) {
    return (
      <Loaded<unknown> page query={session.data ? resources : session}>
        {() => null}
      </Loaded>
    );
  }
  return (
    // Another tab may have signed in as someone else.
    <MeContext key={session.data.username} value={session.data}>
      <Outlet />
    </MeContext>
  );
}

export function InWorkspace() {
  const { workspace = "" } = useParams();
  useMe(); // When the user's rights shrink, the workspace leaves the cache, and this must notice.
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
