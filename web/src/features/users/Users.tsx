import { keepPreviousData } from "@tanstack/react-query";
import { Plus, SearchX } from "lucide-react";
import { useState } from "react";
import { AccessDialog, AccessRemoval, type OwnerConsent } from "@/components/AccessDialog";
import { Button } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { SelectField, TextField, type Fields } from "@/components/Form";
import { Checkbox, options, SearchParam } from "@/components/Inputs";
import { Card, Page } from "@/components/Layout";
import { Empty } from "@/components/States";
import { PagedTable } from "@/components/Table";
import { Time } from "@/components/Time";
import { Badge } from "@/components/Tone";
import { usePage, useParam } from "@/lib/address";
import { api, client, type Schemas } from "@/lib/api";
import { useDebounced } from "@/lib/debounce";
import { useMe } from "@/lib/session";
import { ifUnchanged } from "@/lib/version";

const adminHint = "Manages users, clusters and quotas, and acts as an owner in every workspace.";

export function Users() {
  const me = useMe();
  const search = useDebounced(useParam("search")[0], 200);
  const users = api.useQuery("get", "/users", { params: { query: { search, ...usePage() } } }, { placeholderData: keepPreviousData });
  return (
    <Page title="Users" lead="Who can sign in. Their roles are given in each workspace." actions={<CreateUser />}>
      <Card flush actions={<SearchParam label="Search users" maxLength={128} />}>
        <PagedTable
          label="Users"
          query={users}
          rowKey={({ username }) => username}
          empty={<Empty icon={SearchX} title="No user matches" />}
          columns={[
            { title: "Username", cell: ({ username }) => username },
            {
              title: "Standing",
              cell: ({ admin, disabled }) => (
                <Badge tone={disabled ? "warn" : admin ? "accent" : "neutral"}>{disabled ? "disabled" : admin ? "admin" : "user"}</Badge>
              ),
            },
            { title: "Created", muted: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
            {
              title: "Actions",
              actions: true,
              cell: (user) =>
                user.username !== me.username && (
                  <>
                    <EditUser user={user} />
                    <ResetPassword user={user} />
                    <AccessRemoval
                      verb="Delete"
                      name={user.username}
                      loss={`${user.username} loses their account, roles, API tokens and kubeconfigs. Their workspaces and instances stay.`}
                      etag={user.etag}
                      remove={(query, field) =>
                        client.DELETE("/users/{user}", {
                          params: { path: { user: user.username }, query, header: ifUnchanged(field("etag")) },
                        })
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

function CreateUser() {
  const create = (field: Fields) =>
    client.POST("/users", {
      body: {
        username: field("username"),
        password: field("password"),
        admin: Boolean(field("admin")),
        personalWorkspace: Boolean(field("personalWorkspace")),
        cluster: field("cluster"),
      },
    });
  const trigger = (
    <Button look="primary">
      <Plus /> New user
    </Button>
  );
  return (
    <FormDialog
      trigger={trigger}
      title="New user"
      description="They can change their password after signing in."
      action="Create"
      onSubmit={create}
    >
      <TextField name="username" label="Username" required />
      <TextField name="password" label="Password" type="password" autoComplete="new-password" hint="At least 8 characters." required />
      <Checkbox name="admin" label="Admin" hint={adminHint} />
      <PersonalWorkspace />
    </FormDialog>
  );
}

function PersonalWorkspace() {
  const [wanted, setWanted] = useState(false);
  const clusters = api.useQuery("get", "/clusters").data?.items ?? [];
  if (clusters.length === 0) return null;
  return (
    <>
      <Checkbox
        name="personalWorkspace"
        label="Personal workspace"
        hint="They own it, with the default quota."
        onChange={({ target }) => setWanted(target.checked)}
      />
      {wanted && clusters.length > 1 && (
        <SelectField name="cluster" label="Cluster">
          {options(clusters.map(({ name }) => name))}
        </SelectField>
      )}
    </>
  );
}

function EditUser({ user: { username: user, admin, disabled, etag } }: { user: Schemas["User"] }) {
  const save = (query: OwnerConsent, field: Fields) =>
    client.PATCH("/users/{user}", {
      params: { path: { user }, query, header: ifUnchanged(field("etag")) },
      body: { admin: Boolean(field("admin")), disabled: Boolean(field("disabled")) },
    });
  const trigger = (
    <Button small look="quiet" aria-label={`Edit ${user}`}>
      Edit
    </Button>
  );
  return (
    <AccessDialog
      trigger={trigger}
      title={`Edit ${user}`}
      description="Changes take effect at once."
      action="Save"
      etag={etag}
      change={save}
    >
      <Checkbox name="admin" label="Admin" hint={adminHint} defaultChecked={admin} />
      <Checkbox
        name="disabled"
        label="Disabled"
        hint="They cannot sign in, and their sessions, tokens and kubeconfigs end for good."
        defaultChecked={disabled}
      />
    </AccessDialog>
  );
}

function ResetPassword({ user: { username: user, disabled, etag } }: { user: Schemas["User"] }) {
  const reset = (field: Fields) =>
    client.PATCH("/users/{user}", {
      params: { path: { user }, header: ifUnchanged(field("etag")) },
      body: { password: field("password") },
    });
  const trigger = (
    <Button small look="quiet" aria-label={`Reset password of ${user}`}>
      Reset password
    </Button>
  );
  return (
    <FormDialog
      trigger={trigger}
      title={`Reset the password of ${user}`}
      description={disabled ? `${user} is disabled, and stays so.` : "This ends their sessions and API tokens."}
      action="Reset"
      etag={etag}
      onSubmit={reset}
    >
      <TextField name="password" label="New password" type="password" autoComplete="new-password" hint="At least 8 characters." required />
    </FormDialog>
  );
}
