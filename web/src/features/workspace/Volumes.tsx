import { HardDrive } from "lucide-react";
import { ClusterChoice, Unbound, Unreachable } from "@/components/Binding";
import { Button } from "@/components/Button";
import { FormDialog, TypeToConfirm } from "@/components/Dialog";
import { Card, Page } from "@/components/Layout";
import { Empty } from "@/components/States";
import { PagedTable } from "@/components/Table";
import { Time } from "@/components/Time";
import { Badge } from "@/components/Tone";
import { usePage } from "@/lib/address";
import { api, client, type Schemas } from "@/lib/api";
import { useBinding, useCan } from "@/lib/workspace";

type Volume = Schemas["Volume"];

export function Volumes() {
  const binding = useBinding();
  return (
    <Page
      title="Volumes"
      lead="An uninstall keeps an instance’s volumes, and an instance of the same name finds them again. They count against the quota until they are deleted."
      actions={<ClusterChoice />}
    >
      {!binding ? <Unbound /> : binding.unreachableSince ? <Unreachable binding={binding} /> : <VolumeTable binding={binding} />}
    </Page>
  );
}

function VolumeTable({ binding: { workspace, cluster } }: { binding: Schemas["Binding"] }) {
  const path = { workspace, cluster };
  const deployer = useCan("deployer");
  const volumes = api.useQuery(
    "get",
    "/workspaces/{workspace}/bindings/{cluster}/volumes",
    { params: { path, query: usePage() } },
    { refetchInterval: ({ state }) => (state.data?.items.some((volume) => volume.state === "deleting") ? 1000 : 15_000) },
  );
  return (
    <Card flush>
      <PagedTable
        label="Volumes"
        query={volumes}
        rowKey={({ name }) => name}
        empty={
          <Empty icon={HardDrive} title="No volumes">
            A chart that stores data makes a PersistentVolumeClaim, which then shows here.
          </Empty>
        }
        columns={[
          { title: "Name", cell: ({ name }) => name },
          { title: "Size", cell: ({ size }) => size },
          { title: "State", cell: (volume) => <State volume={volume} /> },
          { title: "From", muted: true, cell: ({ instance, chart }) => (instance && chart ? `${instance} (${chart})` : instance) },
          { title: "Created", muted: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
          deployer && { title: "Actions", actions: true, cell: (volume) => volume.state === "kept" && <Delete {...{ path, volume }} /> },
        ]}
      />
    </Card>
  );
}

function State({ volume: { state, usedBy, keptAt } }: { volume: Volume }) {
  if (state === "in-use") return <>In use by {usedBy}</>;
  if (state === "deleting") return <Badge>Being deleted</Badge>;
  return (
    <span className="flex flex-wrap items-center gap-2 text-muted">
      <Badge tone="warn">Kept</Badge>
      {keptAt && <Time at={keptAt} />}
    </span>
  );
}

function Delete({ path, volume: { name, size } }: { path: { workspace: string; cluster: string }; volume: Volume }) {
  return (
    <FormDialog
      danger
      trigger={
        <Button small look="quiet" aria-label={`Delete ${name}`}>
          Delete
        </Button>
      }
      title={`Delete ${name}?`}
      description={`The data in it is lost for good, and ${size} of the quota is freed.`}
      action="Delete"
      onSubmit={() =>
        client.DELETE("/workspaces/{workspace}/bindings/{cluster}/volumes/{volume}", { params: { path: { ...path, volume: name } } })
      }
    >
      <TypeToConfirm name={name} />
    </FormDialog>
  );
}
