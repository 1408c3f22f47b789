import { Download } from "lucide-react";
import { ClusterChoice } from "@/components/Binding";
import { Button } from "@/components/Button";
import { CodeBlock } from "@/components/Code";
import { Form, SelectField, type Fields } from "@/components/Form";
import { Card, Page } from "@/components/Layout";
import { body, client, type Schemas } from "@/lib/api";
import { download } from "@/lib/files";
import { hour, lifetimeLabel } from "@/lib/lifetime";
import { useBinding, useCan, useWorkspace } from "@/lib/workspace";
import { Tokens } from "./Tokens";

export function Access() {
  const [{ name }, binding, deployer] = [useWorkspace(), useBinding(), useCan("deployer")];
  return (
    <Page title="Access" lead={`Use ${name} from a terminal or a script.`}>
      <div className="flex flex-wrap gap-5 *:flex-[1_1_20rem]">
        <Card title="Command line" lead="The berth program works wherever this console does.">
          <CodeBlock label="the commands" text={`berth login ${location.origin}\nberth list --workspace ${name}`} />
        </Card>
        {binding && deployer && <Kubeconfig binding={binding} />}
      </div>
      <Tokens workspace={name} />
    </Page>
  );
}

function Kubeconfig({ binding: { workspace, cluster, namespace } }: { binding: Schemas["Binding"] }) {
  async function issue(field: Fields) {
    const params = { path: { workspace, cluster }, query: { lifetimeSeconds: Number(field("lifetimeSeconds")) } };
    const { kubeconfig } = await body(client.POST("/workspaces/{workspace}/bindings/{cluster}/kubeconfig", { params }));
    download(`${workspace}-${cluster}.kubeconfig`, kubeconfig);
  }
  const footer = (busy: boolean) => (
    <div className="flex flex-wrap items-end gap-3">
      <SelectField name="lifetimeSeconds" label="Valid for" className="grow">
        {[hour, 4 * hour, 12 * hour].map((seconds) => (
          <option key={seconds} value={seconds}>
            {lifetimeLabel(seconds)}
          </option>
        ))}
      </SelectField>
      <Button type="submit" busy={busy}>
        <Download /> Download kubeconfig
      </Button>
    </div>
  );
  return (
    <Card
      title="Kubeconfig"
      lead={`For kubectl and helm, in namespace ${namespace} only. Signing out ends it.`}
      actions={<ClusterChoice />}
    >
      <Form onSubmit={issue} footer={footer} />
    </Card>
  );
}
