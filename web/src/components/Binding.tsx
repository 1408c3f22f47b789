import { Unplug } from "lucide-react";
import { useParam } from "@/lib/address";
import { useMe } from "@/lib/session";
import { useBinding, useWorkspace } from "@/lib/workspace";
import { LinkButton } from "./Button";
import { options, Select } from "./Inputs";
import { Card } from "./Layout";
import { Empty } from "./States";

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
