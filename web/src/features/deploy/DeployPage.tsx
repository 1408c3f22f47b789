import { useState } from "react";
import { useLocation } from "react-router";
import { fieldErrors } from "@/components/Form";
import { Page } from "@/components/Layout";
import { Failure, Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { instanceAddress, workspaceAddress } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { useChart } from "@/lib/charts";
import { lastPart } from "@/lib/words";
import { useWorkspace } from "@/lib/workspace";
import { useCheck } from "./check";
import { useDeployment } from "./deployment";
import { useDraft, type Draft } from "./draft";
import { DraftNotices, DraftStatus } from "./DraftStatus";
import { useFix } from "./fix";
import { useLayers } from "./layers";
import { Outlook } from "./Outlook";
import { Submit } from "./Submit";
import { Target, useNameFault } from "./Target";
import { Unapplied } from "./Unapplied";
import { Values, type Focus } from "./Values";

interface DeployPageProps {
  chart: string;
  presets: Schemas["Preset"][];
  fresh: Draft;
  /** The instance to upgrade. Without one, the page installs. */
  instance?: Schemas["Instance"];
}

export function DeployPage({ chart, presets, fresh, instance }: DeployPageProps) {
  const { name: workspace } = useWorkspace();
  const drafts = useDraft(chart, fresh, instance);
  const { draft, change } = drafts;
  // A diagnosis leads here with the value that it blames.
  const [focus, setFocus] = useState((useLocation().state as { focus?: Focus } | null)?.focus);

  const details = useChart(chart, draft.version);
  const presetYaml = presets.find(({ name }) => name === draft.preset)?.valuesYaml ?? "";
  const { layers, gap } = useLayers(details.data, presetYaml);
  const fix = useFix(draft.valuesYaml, layers, (valuesYaml) => change({ valuesYaml }));

  const deployment = useDeployment(chart, draft.version || (details.data?.version ?? ""), drafts, instance);
  const nameFault = useNameFault(instance || deployment.unanswered ? undefined : draft.name);
  const incomplete = Boolean(nameFault ?? draft.unapplied);
  const check = useCheck(workspace, chart, draft, !incomplete);

  return (
    <Page
      title={instance ? `Upgrade ${instance.name}` : `Deploy ${lastPart(chart)}`}
      back={
        instance
          ? { to: instanceAddress(instance), label: instance.name }
          : { to: `${workspaceAddress(workspace)}/catalog/${chart}`, label: "About this chart" }
      }
      actions={<DraftStatus drafts={drafts} />}
    >
      <DraftNotices {...{ drafts, instance }} />
      <div className="grid items-start gap-5 min-[70rem]:grid-cols-[minmax(0,1fr)_minmax(23rem,38%)]">
        <div className="min-w-0 space-y-5">
          <Target
            {...{ chart, presets, draft, instance }}
            version={draft.version || (details.data?.version ?? "")}
            errors={{ ...fieldErrors(check.error), ...(nameFault && { name: nameFault }) }}
            onChange={change}
          />
          {gap && (
            <Notice tone="warn" title="The form lacks some of the chart’s values">
              {gap}
            </Notice>
          )}
          <Loaded query={details}>
            {() => (
              <Values
                {...{ layers, focus }}
                cluster={draft.cluster}
                text={draft.valuesYaml}
                unapplied={draft.unapplied}
                report={check.report}
                onChange={change}
              />
            )}
          </Loaded>
        </div>
        <Outlook check={check} onValue={(value) => setFocus({ ...value })} onFix={fix.apply} onUndo={fix.undo}>
          <Failure error={fix.error} />
          <Unapplied texts={draft.unapplied} onShow={(path) => setFocus({ path })} onChange={change} />
          <Submit {...{ check, deployment, instance }} version={draft.version} blocked={incomplete || drafts.outdated} />
        </Outlook>
      </div>
    </Page>
  );
}
