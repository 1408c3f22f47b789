import { Trash2 } from "lucide-react";
import { useNavigate } from "react-router";
import { Button } from "@/components/Button";
import { FormDialog, TypeToConfirm } from "@/components/Dialog";
import type { Fields } from "@/components/Form";
import { Checkbox } from "@/components/Inputs";
import { client, type Schemas } from "@/lib/api";
import { abandonUnsaved } from "@/lib/unsaved";
import { ifUnchanged } from "@/lib/version";
import { InstancesAtStake } from "./InstancesAtStake";

type Binding = Schemas["Binding"];

/** The clusters whose instances the dialog shows as forgotten. The server refuses if it finds otherwise. */
const goneOf = (bindings: Binding[]) => bindings.filter(({ unreachableSince }) => unreachableSince).map(({ cluster }) => cluster);

export function Unbind({ binding, onDone }: { binding: Binding; onDone: () => void }) {
  const { workspace, cluster, namespace, adopted, problem, unreachableSince, etag } = binding;
  const fate = adopted ? "was adopted, and stays" : "is deleted, with every volume and Secret in it";
  const forget = goneOf([binding]);
  function unbind(field: Fields) {
    const query = { removeInstances: true, abandon: Boolean(field(`abandon.${cluster}`)), forget };
    const params = { path: { workspace, cluster }, query, header: ifUnchanged(field("etag")) };
    return client.DELETE("/workspaces/{workspace}/bindings/{cluster}", { params });
  }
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
      onSubmit={unbind}
      onDone={onDone}
    >
      <InstancesAtStake bindings={[binding]} />
      {problem && <Abandon binding={binding} />}
      {/* What was typed holds only for the fate that was shown then. */}
      <TypeToConfirm key={forget.join()} name={workspace} />
    </FormDialog>
  );
}

export function DeleteWorkspace({ workspace: { name, bindings, etag } }: { workspace: Schemas["Workspace"] }) {
  const navigate = useNavigate();
  const gone = bindings.filter(({ unreachableSince }) => unreachableSince);
  const forget = goneOf(bindings);
  const made = bindings
    .filter(({ adopted, unreachableSince }) => !adopted && !unreachableSince)
    .map(({ namespace, cluster }) => `namespace ${namespace} on ${cluster}`);
  async function remove(field: Fields) {
    const params = { path: { workspace: name }, header: ifUnchanged(field("etag")) };
    await client.DELETE("/workspaces/{workspace}", { params: { ...params, query: { removeInstances: true, forget } } });
    abandonUnsaved();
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
      <TypeToConfirm key={forget.join()} name={name} />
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
