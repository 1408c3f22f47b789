import { Server, Users } from "lucide-react";
import { useParams } from "react-router";
import { Button, LinkButton } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { lifetimeOptions } from "@/components/Extend";
import { SelectField, TextField, type Fields } from "@/components/Form";
import { Select } from "@/components/Inputs";
import { Card, Page } from "@/components/Layout";
import { Empty, Loaded, Loading } from "@/components/States";
import { Notice } from "@/components/Tone";
import { useParam, workspaceAddress } from "@/lib/address";
import { api, client, type Schemas } from "@/lib/api";
import { hour, lifetimeChoices, lifetimeLabel } from "@/lib/lifetime";
import { ifUnchanged } from "@/lib/version";
import { sentence } from "@/lib/words";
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
          lead={[
            found.description,
            found.lifetimeSeconds && `Instances stop after ${lifetimeLabel(found.lifetimeSeconds)}.`,
            found.idleLimitSeconds && `The idle limit is ${lifetimeLabel(found.idleLimitSeconds)}.`,
          ]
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
          {found.idleWarning && <Notice tone="warn">{sentence(found.idleWarning)}</Notice>}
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

function EditWorkspace({ workspace }: { workspace: Workspace }) {
  const { name, description, lifetimeSeconds = 0, maxLifetimeSeconds = 0, idleLimitSeconds = 0, etag } = workspace;
  const save = (field: Fields) =>
    client.PUT("/workspaces/{workspace}", {
      params: { path: { workspace: name }, header: ifUnchanged(field("etag")) },
      body: {
        description: field("description"),
        lifetimeSeconds: Number(field("lifetimeSeconds")),
        maxLifetimeSeconds: Number(field("maxLifetimeSeconds")),
        idleLimitSeconds: Number(field("idleLimitSeconds")),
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
      <SelectField
        name="idleLimitSeconds"
        label="Idle limit"
        hint="An instance whose GPUs are all idle for this long is announced, and then stopped."
        defaultValue={idleLimitSeconds}
      >
        {lifetimeOptions(lifetimeChoices(0, hour / 2, 2 * hour, idleLimitSeconds))}
      </SelectField>
      <TextField name="description" label="Description" defaultValue={description} />
    </FormDialog>
  );
}
