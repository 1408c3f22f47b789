import { useNavigate } from "react-router";
import { Button } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { SelectField, TextField } from "@/components/Form";
import { options } from "@/components/Inputs";
import { instanceAddress } from "@/lib/address";
import { body, client } from "@/lib/api";
import { useWorkspace } from "@/lib/workspace";

export function Adopt() {
  const { name: workspace, bindings } = useWorkspace();
  const navigate = useNavigate();
  return (
    <FormDialog
      trigger={<Button look="quiet">Adopt a release</Button>}
      title="Adopt a Helm release"
      description="A release that is already in this workspace’s namespace becomes an instance, with its history and values. Nothing restarts."
      action="Adopt"
      onSubmit={(field, header) =>
        body(
          client.POST("/workspaces/{workspace}/instances/{name}/adopt", {
            params: { path: { workspace, name: field("name") }, header },
            body: { cluster: field("cluster"), chart: field("chart") },
          }),
        )
      }
      onDone={(instance) => void navigate(instanceAddress(instance))}
    >
      <TextField name="name" label="Release" required />
      {bindings.length > 1 && (
        <SelectField name="cluster" label="Cluster">
          {options(bindings.map(({ cluster }) => cluster))}
        </SelectField>
      )}
      <TextField name="chart" label="Chart" required placeholder="registry/chart" hint="Where upgrades find the chart in the catalog." />
    </FormDialog>
  );
}
