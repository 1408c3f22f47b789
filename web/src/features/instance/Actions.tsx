import { Pause, Play } from "lucide-react";
import { Button, LinkButton } from "@/components/Button";
import { accepted } from "@/components/Consent";
import { FormDialog } from "@/components/Dialog";
import { isPending } from "@/components/Status";
import { whenFree } from "@/components/Wait";
import { instanceAddress } from "@/lib/address";
import { client } from "@/lib/api";
import { Ending } from "./Ending";
import { pathOf, type Instance } from "./instance";
import { refusal } from "./refusal";
import { Uninstall } from "./Uninstall";

export function Actions({ instance }: { instance: Instance }) {
  const { name, status, action, revision, operation, position } = instance;
  // A stop that failed, or that someone has undone in part, can be resumed too, and so can a resume that failed.
  const unfinished = operation.kind === "stop" || (operation.kind === "resume" && operation.state === "failed");
  const resumable = (status === "stopped" && !position) || (unfinished && !action && status !== "uninstalled");
  const stoppable = (!action || Boolean(position)) && revision > 0 && status !== "stopped" && status !== "uninstalled";
  const path = pathOf(instance);
  return (
    <>
      {action !== "uninstall" && <Uninstall instance={instance} />}
      {resumable && (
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
          onSubmit={(field, header) =>
            client.POST("/workspaces/{workspace}/instances/{name}/resume", {
              params: { path, header },
              body: { baseRevision: revision, accept: accepted(field), ...(field("whenFree") && whenFree(field)) },
            })
          }
        />
      )}
      {stoppable && (
        <FormDialog
          trigger={
            <Button>
              <Pause /> Stop
            </Button>
          }
          title={`Stop ${name}?`}
          description="Its pods end, with whatever they hold in memory, and its CPUs, GPUs and other devices are freed. Its volumes and values are kept."
          action="Stop"
          onSubmit={(_, header) => client.POST("/workspaces/{workspace}/instances/{name}/stop", { params: { path, header } })}
        >
          <Ending instance={instance} />
          {position && <p>Its upgrade loses its place in line.</p>}
        </FormDialog>
      )}
      {!isPending(instance) && (
        <LinkButton look="primary" to={`${instanceAddress(instance)}/upgrade`}>
          {status === "uninstalled" ? "Install again" : "Upgrade"}
        </LinkButton>
      )}
    </>
  );
}
