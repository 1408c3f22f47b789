import { Trash2 } from "lucide-react";
import { useNavigate } from "react-router";
import { Button } from "@/components/Button";
import { FormDialog, TypeToConfirm } from "@/components/Dialog";
import type { Fields } from "@/components/Form";
import { Checkbox } from "@/components/Inputs";
import { client, type Schemas } from "@/lib/api";
import { ifUnchanged } from "@/lib/version";
import { InstancesAtStake } from "./InstancesAtStake";

type Binding = Schemas["Binding"];

const unbind = ({ workspace, cluster }: Binding, etag: string, abandon: boolean) =>
  client.DELETE("/workspaces/{workspace}/bindings/{cluster}", {
    params: { path: { workspace, cluster }, query: { removeInstances: true, abandon }, header: ifUnchanged(etag) },
  });

export function Unbind({ binding, onDone }: { binding: Binding; onDone: () => void }) {
  const { workspace, cluster, namespace, adopted, problem, unreachableSince, etag } = binding;
  const fate = adopted ? "was adopted, and stays" : "is deleted, with every volume and Secret in it";
  return (
    <FormDialog
      danger
      trigger={
        <Button small look="quiet">
          Remove from cluster
        </Button>
      }
      title={`Remove ${workspace} from ${cluster}?`}
      description={unreachableSince ? `Cluster ${cluster} does not answer.` : `Namespace ${namespace} ${fate}.`}
      action="Remove"
      etag={etag}
      onSubmit={(field) => unbind(binding, field("etag"), Boolean(field(`abandon.${cluster}`)))}
      onDone={onDone}
    >
      <InstancesAtStake bindings={[binding]} />
      {problem && <Abandon binding={binding} />}
      <TypeToConfirm name={workspace} />
    </FormDialog>
  );
}

export function DeleteWorkspace({ workspace: { name, bindings, etag } }: { workspace: Schemas["Workspace"] }) {
  const navigate = useNavigate();
  const gone = bindings.filter(({ unreachableSince }) => unreachableSince);
  const made = bindings
    .filter(({ adopted, unreachableSince }) => !adopted && !unreachableSince)
    .map(({ namespace, cluster }) => `namespace ${namespace} on ${cluster}`);
  async function remove(field: Fields) {
    const params = { path: { workspace: name }, header: ifUnchanged(field("etag")) };
    // The workspace's own abandon would also leave the namespaces on the clusters that answer.
    const abandon = gone.length > 0 && gone.length === bindings.length;
    for (const binding of abandon ? [] : gone) await unbind(binding, binding.etag, true);
    await client.DELETE("/workspaces/{workspace}", { params: { ...params, query: { removeInstances: true, abandon } } });
    await navigate("/admin/workspaces");
  }
  return (
    <FormDialog
      danger
      trigger={
        <Button look="quiet">
          <Trash2 /> Delete
        </Button>
      }
      title={`Delete ${name}?`}
      description={`Its members lose their roles.${made.length > 0 ? ` Every volume and Secret in ${made.join(" and ")} is lost for good.` : ""}`}
      action="Delete"
      etag={etag}
      onSubmit={remove}
    >
      <InstancesAtStake bindings={bindings} />
      {gone.map((binding) => (
        <Abandon key={binding.cluster} binding={binding} />
      ))}
      <TypeToConfirm name={name} />
    </FormDialog>
  );
}

/** The only way to remove a binding whose cluster does not answer, and a choice for one that has another problem. */
function Abandon({ binding: { cluster, namespace, unreachableSince } }: { binding: Binding }) {
  return (
    <Checkbox
      name={`abandon.${cluster}`}
      label={`Leave namespace ${namespace} on ${cluster}`}
      hint={`Its volumes and Secrets stay there${unreachableSince ? ", and so do the instances’ releases" : ""}. Berth never removes them.`}
      required={Boolean(unreachableSince)}
    />
  );
}
