import { CloudOff, Unplug } from "lucide-react";
import { useParam, withQuery } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { useMe } from "@/lib/session";
import { useBinding, useWorkspace } from "@/lib/workspace";
import { LinkButton } from "./Button";
import { options, Select } from "./Inputs";
import { Card } from "./Layout";
import { Empty } from "./States";
import { Time } from "./Time";
import { Notice } from "./Tone";

/** Chooses the cluster that a page is about, if the workspace has more than one. */
export function ClusterChoice() {
  const { bindings } = useWorkspace();
  const binding = useBinding();
  const [, setCluster] = useParam("cluster");
  if (bindings.length < 2) return null;
  return (
    <Select aria-label="Cluster" value={binding?.cluster} onChange={({ target }) => setCluster(target.value)}>
      {options(bindings.map(({ cluster }) => cluster))}
    </Select>
  );
}

export function Unbound() {
  const { name } = useWorkspace();
  const action = useMe().admin && (
    <LinkButton look="primary" to={`/admin/workspaces/${name}`}>
      Give it a cluster
    </LinkButton>
  );
  return (
    <Card>
      <Empty icon={Unplug} title="This workspace has no cluster yet" action={action}>
        Nothing can run here until an admin gives it a quota on a cluster.
      </Empty>
    </Card>
  );
}

/** Stands above every page of a workspace, for each of its clusters that does not answer. */
export function Outages() {
  const [{ name, bindings }, { admin }] = [useWorkspace(), useMe()];
  return bindings.map(
    ({ cluster, unreachableSince }) =>
      unreachableSince && (
        <div key={cluster} className="mb-5">
          <Notice
            tone="warn"
            title={`Cluster ${cluster} does not answer`}
            actions={
              admin && (
                <LinkButton small to={withQuery(`/admin/workspaces/${name}`, { cluster })}>
                  Workspace settings
                </LinkButton>
              )
            }
          >
            Berth lost it <Time at={unreachableSince} />, and can neither see nor change what runs there. If it is gone for good, an admin
            can remove the workspace from it.
          </Notice>
        </div>
      ),
  );
}

/** Takes the place of what only the cluster knows. */
export function Unreachable({ binding: { cluster } }: { binding: Schemas["Binding"] }) {
  return (
    <Card>
      <Empty icon={CloudOff} title={`This is kept on cluster ${cluster}`}>
        It shows again once the cluster answers.
      </Empty>
    </Card>
  );
}
