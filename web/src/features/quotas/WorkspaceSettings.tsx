import { Server, Users } from "lucide-react";
import { useParams } from "react-router";
import { Button, LinkButton } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { lifetimeOptions } from "@/components/Extend";
import { SelectField, TextField, type Fields } from "@/components/Form";
import { Select } from "@/components/Inputs";
import { Card, Page } from "@/components/Layout";
import { Empty, Loaded, Loading } from "@/components/States";
import { useParam, workspaceAddress } from "@/lib/address";
import { api, client, type Schemas } from "@/lib/api";
import { lifetimeChoices, lifetimeLabel } from "@/lib/lifetime";
import { ifUnchanged } from "@/lib/version";
import { PolicyEditor } from "./PolicyEditor";
import { DeleteWorkspace } from "./Removal";

type Workspace = Schemas["Workspace"];

export function WorkspaceSettings() {
  const { workspace = "" } = useParams();
  const query = api.useQuery("get", "/workspaces/{workspace}", { params: { path: { workspace } } });
  // What an earlier page has read may be old, and must not be what the editor starts from.
  if (!query.isFetchedAfterMount) return <Loading />;
  return (
    <Loaded page query={query}>
      {(found) => (
        <Page
          title={found.name}
          lead={[found.description, found.lifetimeSeconds && `Instances stop after ${lifetimeLabel(found.lifetimeSeconds)}.`]
            .filter(Boolean)
            .join(" · ")}
          back={{ to: "/admin/workspaces", label: "Workspaces" }}
          actions={
            <>
              <DeleteWorkspace workspace={found} />
              <EditWorkspace workspace={found} />
              <LinkButton to={`${workspaceAddress(found.name)}/members`}>
                <Users /> Members
              </LinkButton>
            </>
          }
        >
          <Bindings workspace={found} />
        </Page>
      )}
    </Loaded>
  );
}

function Bindings({ workspace: { name, bindings } }: { workspace: Workspace }) {
  const [asked, setCluster] = useParam("cluster");
  const bindingOn = (cluster: string) => bindings.find((binding) => binding.cluster === cluster);
  return (
    <Loaded query={api.useQuery("get", "/clusters", { params: { query: { limit: 500 } } })}>
      {({ items }) => {
        const cluster = asked || (bindings[0]?.cluster ?? items[0]?.name);
        if (!cluster) {
          return (
            <Card>
              <Empty
                icon={Server}
                title="There is no cluster to give it"
                action={<LinkButton to="/admin/clusters">Add a cluster</LinkButton>}
              />
            </Card>
          );
        }
        return (
          <>
            {items.length > 1 && (
              <Select aria-label="Cluster" className="max-w-xs" value={cluster} onChange={({ target }) => setCluster(target.value)}>
                {items.map(({ name }) => (
                  <option key={name} value={name}>
                    {bindingOn(name) ? name : `${name} (no quota yet)`}
                  </option>
                ))}
              </Select>
            )}
            <PolicyEditor key={`${name}/${cluster}`} path={{ workspace: name, cluster }} binding={bindingOn(cluster)} />
          </>
        );
      }}
    </Loaded>
  );
}

function EditWorkspace({ workspace: { name, description, lifetimeSeconds = 0, maxLifetimeSeconds = 0, etag } }: { workspace: Workspace }) {
  const save = (field: Fields) =>
    client.PUT("/workspaces/{workspace}", {
      params: { path: { workspace: name }, header: ifUnchanged(field("etag")) },
      body: {
        description: field("description"),
        lifetimeSeconds: Number(field("lifetimeSeconds")),
        maxLifetimeSeconds: Number(field("maxLifetimeSeconds")),
      },
    });
  const choices = lifetimeOptions(lifetimeChoices(0, lifetimeSeconds, maxLifetimeSeconds));
  return (
    <FormDialog
      trigger={<Button>Lifetimes and description</Button>}
      title={`Settings of ${name}`}
      description="A lifetime brings forgotten GPUs back: when it ends, the instance is stopped and its data is kept."
      action="Save"
      etag={etag}
      onSubmit={save}
    >
      <SelectField name="lifetimeSeconds" label="New instances stop after" defaultValue={lifetimeSeconds}>
        {choices}
      </SelectField>
      <SelectField
        name="maxLifetimeSeconds"
        label="At the latest after"
        hint="How far ahead a deployer can extend an instance."
        defaultValue={maxLifetimeSeconds}
      >
        {choices}
      </SelectField>
      <TextField name="description" label="Description" defaultValue={description} />
    </FormDialog>
  );
}
