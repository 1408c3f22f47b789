import { Button } from "@/components/Button";
import { Changes } from "@/components/Changes";
import { FormDialog } from "@/components/Dialog";
import { Failure, Loading } from "@/components/States";
import { Notice } from "@/components/Tone";
import { problemOf, useChange, type Schemas } from "@/lib/api";
import { sentence } from "@/lib/words";
import { useCan } from "@/lib/workspace";
import type { Check } from "./check";

interface SubmitProps {
  check: Check;
  deploy: (override: boolean) => Promise<void>;
  instance?: Schemas["Instance"];
  version: string;
  blocked: boolean;
}

/** An install goes at once; an upgrade shows its diff first; an owner may overrule a failing check. */
export function Submit({ check, deploy, instance, version, blocked }: SubmitProps) {
  const install = useChange(() => deploy(false));
  const fails = check.report?.verdict === "fails";
  const mayOverride = useCan("owner") && fails && !blocked;
  const disabled = blocked || (fails && !check.checking);
  const changes = check.checking ? <Loading /> : check.report?.diff && <Changes diff={check.report.diff} />;
  return (
    <>
      {/* A refusal that carries a report shows as the check's new verdict. */}
      <Failure error={problemOf(install.error)?.report && fails ? null : install.error} />
      <div className="flex gap-2">
        {mayOverride && (
          <FormDialog
            danger
            wide={Boolean(instance)}
            trigger={<Button look="quiet">Deploy anyway</Button>}
            title="Deploy although the check fails?"
            description="It is expected not to run, and may hold quota until it is removed. The audit log records that you overruled the check."
            action="Deploy anyway"
            onSubmit={() => deploy(true)}
          >
            <Notice tone="bad">{sentence(check.report?.findings[0]?.message ?? "")}</Notice>
            {instance && changes}
          </FormDialog>
        )}
        {instance ? (
          <FormDialog
            wide
            trigger={
              <Button look="primary" className="grow" disabled={disabled || !check.report} busy={check.checking && !disabled}>
                Review the upgrade
              </Button>
            }
            title={`Upgrade ${instance.name}?`}
            description={`Changes from revision ${instance.revision}${version === instance.version ? "" : `, and from version ${instance.version} to ${version}`}.`}
            action="Upgrade"
            onSubmit={() => deploy(false)}
          >
            {changes}
          </FormDialog>
        ) : (
          <Button look="primary" className="grow" disabled={disabled} busy={install.isPending} onClick={() => install.mutate()}>
            Deploy
          </Button>
        )}
      </div>
    </>
  );
}
