import { Clock } from "lucide-react";
import { Button } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { Deadline, Time } from "@/components/Time";
import { Notice } from "@/components/Tone";
import { PlaceInLine } from "@/components/Wait";
import { client } from "@/lib/api";
import { useCan } from "@/lib/workspace";
import { operationNames, pathOf, type Instance } from "./instance";

/** An operation that is in line for room. */
export function Waiting({ instance }: { instance: Instance }) {
  const { kind, wait, actor, createdAt, givesUpAt } = instance.operation;
  const { noun } = operationNames[kind];
  const leave = useCan("deployer") && (
    <FormDialog
      danger
      trigger={<Button small>Leave the line</Button>}
      title={`Take this ${noun.toLowerCase()} out of the line?`}
      description="Nothing of it has been applied. If you send it again, it goes to the back."
      action="Leave the line"
      onSubmit={() => client.POST("/workspaces/{workspace}/instances/{name}/cancel", { params: { path: pathOf(instance) } })}
    />
  );
  return (
    <Notice tone="accent" icon={<Clock />} title={`${noun} waits for room`} actions={leave}>
      <p>{wait && <PlaceInLine wait={wait} />}</p>
      <p className="text-muted">
        Asked for <Time at={createdAt} /> by {actor}. It starts by itself
        {givesUpAt && <Deadline at={givesUpAt} ahead=", or gives up" passed=", but was due to give up" />}.
      </p>
    </Notice>
  );
}
