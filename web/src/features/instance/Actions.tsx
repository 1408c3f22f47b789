import { Pause, Play, Trash2 } from "lucide-react";
import { Button, LinkButton } from "@/components/Button";
import { FormDialog, TypeToConfirm } from "@/components/Dialog";
import { isPending } from "@/components/Status";
import { Notice } from "@/components/Tone";
import { instanceAddress } from "@/lib/address";
import { client, once } from "@/lib/api";
import { pathOf, useDiagnostics, type Instance } from "./instance";
import { refusal } from "./refusal";

export function Actions({ instance }: { instance: Instance }) {
  const { name, status, revision } = instance;
  const params = () => ({ path: pathOf(instance), header: once() });
  return (
    <>
      {status !== "uninstalling" && (
        <FormDialog
          danger
          trigger={
            <Button look="quiet">
              <Trash2 /> Uninstall
            </Button>
          }
          title={`Uninstall ${name}?`}
          description="Its pods, addresses, values and history are removed for good."
          action="Uninstall"
          onSubmit={() => client.DELETE("/workspaces/{workspace}/instances/{name}", { params: params() })}
        >
          <VolumesAtStake instance={instance} />
          <TypeToConfirm name={name} />
        </FormDialog>
      )}
      {status === "stopped" && (
        <FormDialog
          trigger={
            <Button>
              <Play /> Resume
            </Button>
          }
          title={`Resume ${name}?`}
          description="Berth first checks that it still fits."
          action="Resume"
          failure={refusal}
          onSubmit={() =>
            client.POST("/workspaces/{workspace}/instances/{name}/resume", { params: params(), body: { baseRevision: revision } })
          }
        />
      )}
      {!isPending(instance) && status !== "stopped" && revision > 0 && (
        <FormDialog
          trigger={
            <Button>
              <Pause /> Stop
            </Button>
          }
          title={`Stop ${name}?`}
          description="Its pods end, with whatever they hold in memory, and its CPUs and GPUs are freed. Its volumes and values are kept."
          action="Stop"
          onSubmit={() => client.POST("/workspaces/{workspace}/instances/{name}/stop", { params: params() })}
        />
      )}
      {!isPending(instance) && (
        <LinkButton look="primary" to={`${instanceAddress(instance)}/upgrade`}>
          Upgrade
        </LinkButton>
      )}
    </>
  );
}

function VolumesAtStake({ instance }: { instance: Instance }) {
  const claims = useDiagnostics(instance).data?.claims;
  if (claims?.length === 0) return null;
  const volumes = claims?.map(({ name, size }) => `${name} (${size})`).join(", ");
  return (
    <Notice tone="warn" title="Data may be lost">
      Unless the chart keeps them, {volumes ? `these volumes are deleted: ${volumes}` : "any volumes that it has are deleted"}. To keep the
      data for certain, stop it instead.
    </Notice>
  );
}
