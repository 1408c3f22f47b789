import { Button, LinkButton, Spinner } from "@/components/Button";
import { FormDialog, TypeToConfirm } from "@/components/Dialog";
import { Time } from "@/components/Time";
import { Notice } from "@/components/Tone";
import { instanceAddress } from "@/lib/address";
import { client } from "@/lib/api";
import { sentence } from "@/lib/words";
import { useCan } from "@/lib/workspace";
import { BesideBerth, changedBesideBerth } from "./BesideBerth";
import { operationNames, pathOf, type Instance } from "./instance";
import { Waiting } from "./Waiting";

/** The running operation, or why the last one failed. */
export function Progress({ instance }: { instance: Instance }) {
  const { kind, state, actor, progress, cause, warning, leftUnderWay, createdAt } = instance.operation;
  const { noun, doing } = operationNames[kind];
  const deployer = useCan("deployer");
  const forget = useCan("owner") && kind === "uninstall" && <Forget instance={instance} />;
  if (state === "waiting") return <Waiting instance={instance} />;
  if (changedBesideBerth(instance)) return <BesideBerth instance={instance} />;
  // A wait that ends without a start leaves the instance as it was.
  if (state === "failed" && ["install", "upgrade", "resume"].includes(kind) && ["deployed", "stopped"].includes(instance.status)) {
    return (
      <Notice tone="warn" title={`${noun} did not start`}>
        {sentence(cause ?? "")}
      </Notice>
    );
  }
  if (state === "failed") {
    return (
      <Notice tone="bad" title={`${noun} failed`} actions={kind === "uninstall" ? forget : deployer && <WaysOn instance={instance} />}>
        {sentence(cause ?? "")}
      </Notice>
    );
  }
  // What was left in a queue or running may have ended since, and the health tells how it does now.
  if (warning && !leftUnderWay) {
    return (
      <Notice tone="warn" title={kind === "stop" ? "Stopped only in part" : `${noun} left something undone`}>
        {sentence(warning)}
      </Notice>
    );
  }
  if (instance.status === "stopped") {
    return (
      <Notice tone="neutral">
        {actor ? `Stopped by ${actor}` : `Stopped ${instance.stopReason ? `because ${instance.stopReason}` : "when its lifetime ended"}`}.
        It uses no CPUs or GPUs, and its data is kept.
      </Notice>
    );
  }
  if (!instance.action) return null;
  const giveUp = deployer && kind !== "uninstall" && (
    <FormDialog
      danger
      trigger={<Button small>Give up</Button>}
      title={`Give up this ${noun.toLowerCase()}?`}
      description={`What has been applied so far stays, and ${instance.name} is marked as failed. You can then upgrade it, roll it back or uninstall it.`}
      action="Give up"
      onSubmit={() => client.POST("/workspaces/{workspace}/instances/{name}/cancel", { params: { path: pathOf(instance) } })}
    />
  );
  return (
    <Notice tone="accent" icon={<Spinner />} title={doing} actions={giveUp || forget}>
      {sentence(progress ?? (state === "queued" ? "waiting for its turn" : "starting"))}
      <span className="text-muted">
        {" · "}begun <Time at={createdAt} /> by {actor || "Berth"}
      </span>
    </Notice>
  );
}

function WaysOn({ instance }: { instance: Instance }) {
  const address = instanceAddress(instance);
  return (
    <>
      <LinkButton small to={`${address}/upgrade`}>
        Change its values
      </LinkButton>
      {instance.revision > 1 && (
        <LinkButton small to={`${address}/history`}>
          Go back to a revision
        </LinkButton>
      )}
    </>
  );
}

/** The way out when an uninstall cannot finish, because the cluster is gone for instance. */
function Forget({ instance }: { instance: Instance }) {
  return (
    <FormDialog
      danger
      trigger={<Button small>Forget it</Button>}
      title={`Forget ${instance.name}?`}
      description={`Berth loses its values and history. Whatever is left of it on ${instance.cluster} stays there, and keeps using the quota.`}
      action="Forget"
      onSubmit={() => client.POST("/workspaces/{workspace}/instances/{name}/forget", { params: { path: pathOf(instance) } })}
    >
      <TypeToConfirm name={instance.name} />
    </FormDialog>
  );
}
