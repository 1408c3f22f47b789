import { Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { api, type Schemas } from "@/lib/api";
import { listVolumes, useVolumes } from "@/lib/volumes";

/** The instances and volumes that go with a workspace, or with its binding on one cluster. */
export function InstancesAtStake({ workspace, cluster }: { workspace: string; cluster?: string }) {
  const params = { path: { workspace } };
  const instances = api.useQuery("get", "/workspaces/{workspace}/instances", { params: { ...params, query: { cluster, limit: 20 } } });
  const bindings = api.useQuery("get", "/workspaces/{workspace}", { params }).data?.bindings ?? [];
  return (
    <>
      <Loaded query={instances}>
        {({ items, next }) =>
          items.length > 0 && (
            <Notice tone="warn" title="These instances are lost">
              {items.map(({ name }) => name).join(", ")}
              {next && ", and more"}
            </Notice>
          )
        }
      </Loaded>
      {bindings
        .filter((binding) => !binding.adopted && binding.cluster === (cluster ?? binding.cluster))
        .map((binding) => (
          <VolumesAtStake key={binding.cluster} binding={binding} />
        ))}
    </>
  );
}

function VolumesAtStake({ binding: { workspace, cluster } }: { binding: Schemas["Binding"] }) {
  return (
    <Loaded query={useVolumes({ workspace, cluster })}>
      {(volumes) =>
        volumes.length > 0 && (
          <Notice tone="warn" title={`The data in these volumes on ${cluster} is lost`}>
            {listVolumes(volumes)}
          </Notice>
        )
      }
    </Loaded>
  );
}
