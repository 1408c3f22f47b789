import { Fragment } from "react";
import { Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { api, type Schemas } from "@/lib/api";
import { listVolumes, useVolumes } from "@/lib/volumes";

type Binding = Schemas["Binding"];

/** The instances and volumes that go with these bindings. */
export function InstancesAtStake({ bindings }: { bindings: Binding[] }) {
  return bindings.map((binding) => (
    <Fragment key={binding.cluster}>
      <Instances binding={binding} />
      {!binding.adopted && !binding.unreachableSince && <Volumes binding={binding} />}
    </Fragment>
  ));
}

function Instances({ binding: { workspace, cluster, unreachableSince } }: { binding: Binding }) {
  const params = { path: { workspace }, query: { cluster, limit: 20 } };
  const fate = unreachableSince ? "forgotten, but not uninstalled" : "lost";
  return (
    <Loaded query={api.useQuery("get", "/workspaces/{workspace}/instances", { params })}>
      {({ items, next }) =>
        items.length > 0 && (
          <Notice tone="warn" title={`These instances on ${cluster} are ${fate}`}>
            {items.map(({ name }) => name).join(", ")}
            {next && ", and more"}
          </Notice>
        )
      }
    </Loaded>
  );
}

function Volumes({ binding: { workspace, cluster } }: { binding: Binding }) {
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
