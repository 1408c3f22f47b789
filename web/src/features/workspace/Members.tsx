import { keepPreviousData } from "@tanstack/react-query";
import { Plus, Users } from "lucide-react";
import { useState } from "react";
import { AccessDialog, AccessRemoval, type OwnerConsent } from "@/components/AccessDialog";
import { Button } from "@/components/Button";
import { TextField, type Fields } from "@/components/Form";
import { Card, Page } from "@/components/Layout";
import { Empty } from "@/components/States";
import { Suggestions } from "@/components/Suggestions";
import { PagedTable } from "@/components/Table";
import { Badge } from "@/components/Tone";
import { usePage } from "@/lib/address";
import { api, client } from "@/lib/api";
import { useDebounced } from "@/lib/debounce";
import { useMe } from "@/lib/session";
import { ifUnchanged } from "@/lib/version";
import { sentence } from "@/lib/words";
import { roles, useCan, useWorkspace, type Role } from "@/lib/workspace";

const rights: Record<Role, string> = {
  viewer: "Sees instances, quota and diagnostics, but no values or logs.",
  deployer: "Deploys, upgrades and uninstalls, and stores Secrets.",
  owner: "Deploys, manages members, and may overrule a failing check.",
};

const route = "/workspaces/{workspace}/members/{user}";

export function Members() {
  const { name: workspace } = useWorkspace();
  const owner = useCan("owner");
  const members = api.useQuery("get", "/workspaces/{workspace}/members", { params: { path: { workspace }, query: usePage() } });
  const give = (user: string, query: OwnerConsent, field: Fields) =>
    client.PUT(route, {
      params: { path: { workspace, user }, query, header: ifUnchanged(field("etag")) },
      body: { role: field("role") as Role },
    });
  const add = owner && (
    <AccessDialog
      trigger={
        <Button look="primary">
          <Plus /> Add member
        </Button>
      }
      title="Add a member"
      description="They need an account first."
      action="Add"
      change={(query, field) => give(field("user").trim().toLowerCase(), query, field)}
    >
      <UserChoice />
      <RoleChoice role="deployer" />
    </AccessDialog>
  );
  return (
    <Page title="Members" lead={`Who can see and use ${workspace}. Admins act as owners without being listed.`} actions={add}>
      <Card flush>
        <PagedTable
          label="Members"
          query={members}
          rowKey={({ username }) => username}
          empty={<Empty icon={Users} title="No members yet" />}
          columns={[
            { title: "User", cell: ({ username }) => username },
            { title: "Role", cell: ({ role, fromGroup }) => <Badge>{fromGroup ? `${role}, from a group` : role}</Badge> },
            { title: "Rights", muted: true, cell: ({ role }) => rights[role] },
            owner && {
              title: "Actions",
              actions: true,
              cell: ({ username: user, role, etag }) => (
                <>
                  <AccessDialog
                    trigger={
                      <Button small look="quiet" aria-label={`Change role of ${user}`}>
                        Change role
                      </Button>
                    }
                    title={`Role of ${user}`}
                    description="The change takes effect at once."
                    action="Save"
                    etag={etag}
                    change={(query, field) => give(user, query, field)}
                  >
                    <RoleChoice role={role} />
                  </AccessDialog>
                  <AccessRemoval
                    verb="Remove"
                    name={user}
                    loss={`${user} loses access to ${workspace}, and their kubeconfigs for it stop working. Their instances keep running.`}
                    etag={etag}
                    remove={(query, field) =>
                      client.DELETE(route, { params: { path: { workspace, user }, query, header: ifUnchanged(field("etag")) } })
                    }
                  />
                </>
              ),
            },
          ]}
        />
      </Card>
    </Page>
  );
}

function UserChoice() {
  const [typed, setTyped] = useState("");
  const params = { path: { workspace: useWorkspace().name }, query: { search: useDebounced(typed, 200), limit: 20 } };
  const found = api.useQuery("get", "/workspaces/{workspace}/candidates", { params }, { placeholderData: keepPreviousData }).data;
  const hint = useMe().admin
    ? "Type a part of the name to search."
    : "People from your other workspaces are suggested. For anyone else, type the whole name.";
  return (
    <Suggestions names={found?.items.map(({ username }) => username)}>
      {(list) => (
        <TextField
          name="user"
          label="Username"
          {...{ list, hint }}
          maxLength={128}
          required
          onChange={({ target }) => setTyped(target.value)}
        />
      )}
    </Suggestions>
  );
}

function RoleChoice({ role }: { role: Role }) {
  return (
    <fieldset className="space-y-2">
      <legend className="mb-1.5 font-medium">Role</legend>
      {roles.map((choice) => (
        <label
          key={choice}
          className="flex cursor-pointer gap-2.5 rounded-lg border p-3 has-checked:border-accent has-checked:bg-accent-soft"
        >
          <input
            type="radio"
            name="role"
            value={choice}
            defaultChecked={choice === role}
            className="mt-0.5 size-4 shrink-0 accent-accent"
          />
          <span className="font-medium">
            {sentence(choice)} <span className="block text-code font-normal text-muted">{rights[choice]}</span>
          </span>
        </label>
      ))}
    </fieldset>
  );
}
