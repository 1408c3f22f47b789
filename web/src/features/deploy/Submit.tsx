import { Clock } from "lucide-react";
import { useState } from "react";
import { Button } from "@/components/Button";
import { Changes } from "@/components/Changes";
import { accepted, Consent, lossesOf } from "@/components/Consent";
import { FormDialog } from "@/components/Dialog";
import { Unanswered } from "@/components/Sending";
import { StartsStopped } from "@/components/StartsStopped";
import { Failure, Loading } from "@/components/States";
import { Notice } from "@/components/Tone";
import { PlaceInLine, WaitAtMost, whenFree } from "@/components/Wait";
import { isUnanswered, problemOf, useChange, type Schemas } from "@/lib/api";
import { changesFrom } from "@/lib/baseline";
import { sentence } from "@/lib/words";
import { useCan } from "@/lib/workspace";
import type { Check } from "./check";
import type { Deployment, DeployOptions } from "./deployment";

interface SubmitProps {
  check: Check;
  deployment: Deployment;
  instance?: Schemas["Instance"];
  version: string;
  blocked: boolean;
}

/** An install goes at once, unless it loses data; an upgrade shows its diff first; what lacks only room may wait; an owner may overrule a failing check. */
export function Submit({ check, deployment, instance, version, blocked }: SubmitProps) {
  const deploy = (options: DeployOptions) =>
    deployment.send(options).catch(async (error: unknown) => {
      // The refusal shows with the new report, so that the next try does not rest on the old one.
      if (problemOf(error)?.report ?? problemOf(error)?.status === 409) await check.again();
      throw error;
    });
  const install = useChange(() => deploy({ reviewed: check.checking ? undefined : check.report?.basis }));
  const fails = check.report?.verdict === "fails";
  const wait = check.report?.wait;
  const mayOverride = useCan("owner") && fails && !blocked;
  const disabled = !deployment.unanswered && (blocked || (fails && !check.checking));
  const loses = lossesOf(check.report).length > 0;
  const review = check.checking ? <Loading /> : <Review report={check.report} />;
  return (
    <>
      {/* A refusal that carries a report shows as the check's new verdict. */}
      <Failure error={isUnanswered(install.error) || (problemOf(install.error)?.report && (fails || loses)) ? null : install.error} />
      {deployment.unanswered && <Unanswered />}
      {wait && !blocked && !deployment.unanswered && (
        <FormDialog
          wide={Boolean(instance) || loses}
          danger={loses}
          trigger={
            <Button look="primary" className="w-full" busy={check.checking}>
              <Clock /> Deploy when there is room
            </Button>
          }
          title="Deploy when there is room?"
          description="Nothing is applied while it waits. Berth checks it again as soon as room appears, and starts it."
          action="Wait in line"
          onSubmit={(field) => deploy({ ...whenFree(field), accept: accepted(field), reviewed: field("basis") })}
        >
          <Notice tone="accent">
            <PlaceInLine wait={wait} />
          </Notice>
          <WaitAtMost />
          {review}
        </FormDialog>
      )}
      <div className="flex gap-2">
        {mayOverride && (
          <FormDialog
            danger
            wide={Boolean(instance)}
            trigger={<Button look="quiet">Deploy anyway</Button>}
            title="Deploy although the check fails?"
            description="It is expected not to run, and may hold quota until it is removed. The audit log records that you overruled the check."
            action="Deploy anyway"
            onSubmit={(field) => deploy({ override: true, accept: accepted(field), reviewed: field("basis") })}
          >
            <Notice tone="bad">{sentence(check.report?.findings[0]?.message ?? "")}</Notice>
            {review}
          </FormDialog>
        )}
        {instance || loses ? (
          <FormDialog
            wide
            danger={loses}
            trigger={
              <Button
                look="primary"
                className="grow"
                disabled={disabled || !(check.report ?? deployment.unanswered)}
                busy={check.checking && !disabled}
              >
                {instance ? "Review the upgrade" : "Review the deployment"}
              </Button>
            }
            title={instance ? `Upgrade ${instance.name}?` : "Deploy onto kept volumes?"}
            description={instance ? changesFrom(check.report?.diff, version) : "It finds data that was there before."}
            action={instance ? "Upgrade" : "Deploy"}
            onSubmit={(field) => deploy({ accept: accepted(field), reviewed: field("basis") })}
          >
            {review}
          </FormDialog>
        ) : (
          <Button
            look="primary"
            className="grow"
            disabled={disabled}
            busy={install.isPending || install.isSuccess}
            onClick={() => install.mutate()}
          >
            Deploy
          </Button>
        )}
      </div>
    </>
  );
}

function Review({ report }: { report?: Schemas["Report"] }) {
  const dropped = report?.findings.find(({ code }) => code === "values/dropped");
  // The check is repeated while the dialog is open. What it then shows counts only once the user has looked again.
  const [reviewed, setReviewed] = useState(report?.basis);
  return (
    <>
      <input type="hidden" name="basis" value={reviewed ?? ""} />
      {report && report.basis !== reviewed && (
        <Notice
          tone="warn"
          title="This has changed while you were reviewing it"
          actions={
            <Button small onClick={() => setReviewed(report.basis)}>
              I have looked again
            </Button>
          }
        >
          Someone has changed the preset, the chart or the instance. The changes below are the present ones.
        </Notice>
      )}
      {dropped && <Notice tone="warn">{sentence(dropped.message)}</Notice>}
      <StartsStopped report={report} />
      {report?.diff && <Changes diff={report.diff} />}
      <Consent report={report} />
    </>
  );
}
