import { Users } from "lucide-react";
import { Navigate } from "react-router";
import { Empty, Loaded } from "@/components/States";
import { workspaceAddress } from "@/lib/address";
import { useMe } from "@/lib/session";
import { setupAddress } from "./firstRun";
import { useWorkspaces } from "./workspaces";

export function Home() {
  const me = useMe();
  const { query, current } = useWorkspaces();
  if (me.firstRun) return <Navigate replace to={setupAddress} />;
  if (current) return <Navigate replace to={workspaceAddress(current.name)} />;
  return (
    <Loaded page query={query}>
      {() =>
        me.admin ? (
          <Navigate replace to="/admin/workspaces" />
        ) : (
          <Empty page icon={Users} title="You are not in a workspace yet">
            Ask an admin, or the owner of your team’s workspace, to add {me.username} as a member.
          </Empty>
        )
      }
    </Loaded>
  );
}
