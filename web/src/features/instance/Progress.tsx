import { Button, Spinner } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { isPending } from "@/components/Status";
import { Time } from "@/components/Time";
import { Notice } from "@/components/Tone";
import { client } from "@/lib/api";
import { sentence } from "@/lib/words";
import { useCan } from "@/lib/workspace";
import { operationNames, pathOf, type Instance } from "./instance";

/** The running operation, or why the last one failed. */
export function Progress({ instance }: { instance: Instance }) {
  const { kind, state, actor, progress, cause, createdAt } = instance.operation;
  const { noun, doing } = operationNames[kind];
  const deployer = useCan("deployer");
  if (state === "failed") {
    return (
      <Notice tone="bad" title={`${noun} failed`}>
        {sentence(cause ?? "")}
      </Notice>
    );
  }
  if (instance.status === "stopped") {
    return (
      <Notice tone="neutral">
        {actor ? `Stopped by ${actor}` : "Stopped when its lifetime ended"}. It uses no CPUs or GPUs, and its data is kept.
      </Notice>
    );
  }
  if (!isPending(instance)) return null;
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
    <Notice tone="accent" icon={<Spinner />} title={doing} actions={giveUp}>
      {sentence(progress ?? (state === "queued" ? "waiting for its turn" : "starting"))}
      <span className="text-muted">
        {" · "}begun <Time at={createdAt} /> by {actor || "Berth"}
      </span>
    </Notice>
  );
}
