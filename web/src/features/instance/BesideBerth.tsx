import { Button } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { isPending } from "@/components/Status";
import { Notice } from "@/components/Tone";
import { client } from "@/lib/api";
import { useCan } from "@/lib/workspace";
import { pathOf, type Instance } from "./instance";

export const changedBesideBerth = (instance: Instance) =>
  !instance.action &&
  (isPending(instance) || instance.status === "uninstalled" || (instance.status === "deployed" && instance.operation.kind === "stop"));

/** Explains a status that is not of Berth's making. */
export function BesideBerth({ instance }: { instance: Instance }) {
  const owner = useCan("owner");
  if (instance.status === "uninstalled") {
    return (
      <Notice tone="bad" title="Removed outside Berth">
        Its release is gone from the cluster. Berth still has its values and history: install it again, or uninstall it to remove those too.
      </Notice>
    );
  }
  if (instance.status === "deployed") {
    return (
      <Notice tone="warn" title="Started outside Berth">
        It was stopped, and someone has started it again, wholly or in part.
      </Notice>
    );
  }
  return (
    <Notice tone="warn" title="The Helm program is changing it" actions={owner && <TakeOver instance={instance} />}>
      If that program was killed, its revision stays unfinished until an owner takes it over. It can be stopped meanwhile.
    </Notice>
  );
}

function TakeOver({ instance }: { instance: Instance }) {
  return (
    <FormDialog
      danger
      trigger={<Button small>Take over</Button>}
      title="Take the unfinished revision over?"
      description="It is marked as failed, and what it has applied stays. Berth cannot see whether Helm still runs, so make sure of that first."
      action="Take over"
      onSubmit={() => client.POST("/workspaces/{workspace}/instances/{name}/take-over", { params: { path: pathOf(instance) }, body: {} })}
    />
  );
}
