import { LockKeyhole, Plus } from "lucide-react";
import { ClusterChoice, Unbound, Unreachable } from "@/components/Binding";
import { Button } from "@/components/Button";
import { Removal } from "@/components/Dialog";
import { Card, Page } from "@/components/Layout";
import { Empty } from "@/components/States";
import { PagedTable } from "@/components/Table";
import { Time } from "@/components/Time";
import { usePage } from "@/lib/address";
import { api, client, type Schemas } from "@/lib/api";
import { ifUnchanged } from "@/lib/version";
import { useBinding } from "@/lib/workspace";
import { isImagePull, SecretDialog } from "./SecretDialog";

export function Secrets() {
  const binding = useBinding();
  if (binding && !binding.unreachableSince) return <StoredSecrets binding={binding} />;
  return (
    <Page title="Secrets" actions={<ClusterChoice />}>
      {binding ? <Unreachable binding={binding} /> : <Unbound />}
    </Page>
  );
}

function StoredSecrets({ binding: { workspace, cluster } }: { binding: Schemas["Binding"] }) {
  const path = { workspace, cluster };
  const secrets = api.useQuery("get", "/workspaces/{workspace}/bindings/{cluster}/secrets", { params: { path, query: usePage() } });
  const add = (
    <Button look="primary">
      <Plus /> Add Secret
    </Button>
  );
  return (
    <Page
      title="Secrets"
      lead="Tokens and passwords that a chart refers to by name. Once stored, their values are not shown again."
      actions={
        <>
          <ClusterChoice />
          <SecretDialog trigger={add} path={path} />
        </>
      }
    >
      <Card flush>
        <PagedTable
          label="Secrets"
          query={secrets}
          rowKey={({ name }) => name}
          empty={
            <Empty icon={LockKeyhole} title="No Secrets yet">
              Store a Hugging Face token, say, or the login for a private image registry.
            </Empty>
          }
          columns={[
            { title: "Name", cell: ({ name }) => name },
            {
              title: "Holds",
              muted: true,
              cell: (secret) => (isImagePull(secret) ? "A login for pulling images" : <code>{secret.keys.join(", ")}</code>),
            },
            { title: "Created", muted: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
            {
              title: "Actions",
              actions: true,
              cell: (secret) => (
                <>
                  <SecretDialog
                    path={path}
                    secret={secret}
                    trigger={
                      <Button small look="quiet" aria-label={`Replace ${secret.name}`}>
                        Replace
                      </Button>
                    }
                  />
                  <Removal
                    verb="Delete"
                    name={secret.name}
                    loss={`The values of ${secret.keys.join(", ")} are lost for good. Pods that refer to ${secret.name} will not start again.`}
                    etag={secret.etag}
                    remove={(field) =>
                      client.DELETE("/workspaces/{workspace}/bindings/{cluster}/secrets/{secret}", {
                        params: { path: { ...path, secret: secret.name }, header: ifUnchanged(field("etag")) },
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
