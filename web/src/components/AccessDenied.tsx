import { ShieldX } from "lucide-react";
import { useMe } from "@/lib/session";
import type { Role } from "@/lib/workspace";
import { LinkButton } from "./Button";
import { Empty } from "./States";

export function AccessDenied({ needs, workspace }: { needs: Role | "admin"; workspace?: { name: string; role: Role } }) {
  const { username } = useMe();
  return (
    <Empty page icon={ShieldX} title="Access denied" action={<LinkButton to="/">Back to your workspace</LinkButton>}>
      This page needs the <strong className="font-semibold text-ink">{needs}</strong> role.{" "}
      {workspace
        ? `Your role in ${workspace.name} is ${workspace.role}; one of its owners can change that.`
        : `You are signed in as ${username}.`}
    </Empty>
  );
}
