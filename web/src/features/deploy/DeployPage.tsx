import { useMemo, useState } from "react";
import { useLocation } from "react-router";
import { fieldErrors } from "@/components/Form";
import { Page } from "@/components/Layout";
import { Loaded } from "@/components/States";
import { instanceAddress, workspaceAddress } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { useChart } from "@/lib/charts";
import { lastPart } from "@/lib/words";
import { useWorkspace } from "@/lib/workspace";
import { useCheck } from "./check";
import { useDeployment } from "./deployment";
import { edit, parse, readValues } from "./document";
import { useDraft, type Draft } from "./draft";
import { DraftNotices, DraftStatus } from "./DraftStatus";
import { Outlook } from "./Outlook";
import { Submit } from "./Submit";
import { Target, useNameFault } from "./Target";
import { fillPlaceholders, merge, settings, valueAt } from "@/lib/tree";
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
  const [fixed, setFixed] = useState<{ from: string; to: string }>();

  const details = useChart(chart, draft.version);
  const presetYaml = presets.find(({ name }) => name === draft.preset)?.valuesYaml ?? "";
  const defaults = useMemo(() => parse(details.data?.valuesYaml ?? ""), [details.data]);
  const below = useMemo(() => merge(readValues(defaults).values, readValues(presetYaml).values), [defaults, presetYaml]);

  const deployment = useDeployment(chart, draft.version || (details.data?.version ?? ""), drafts, instance);
  const nameFault = useNameFault(instance || deployment.unanswered ? undefined : draft.name);
  const check = useCheck(workspace, chart, draft, !nameFault);

  function applyFix(fix: Schemas["Fix"]) {
    const earlier = merge(below, readValues(draft.valuesYaml).values);
    const edits = settings(fix.values).map(({ path, value }) => ({ path, value: fillPlaceholders(value, valueAt(earlier, path)) }));
    const valuesYaml = edit(draft.valuesYaml, below, edits);
    setFixed({ from: draft.valuesYaml, to: valuesYaml });
    change({ valuesYaml });
  }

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
          <Loaded query={details}>
            {(details) => (
              <Values
                {...{ details, defaults, below, focus }}
                cluster={draft.cluster}
                text={draft.valuesYaml}
                report={check.report}
                onChange={(valuesYaml) => change({ valuesYaml })}
              />
            )}
          </Loaded>
        </div>
        <Outlook
          check={check}
          onValue={(value) => setFocus({ ...value })}
          onFix={applyFix}
          onUndo={fixed?.to === draft.valuesYaml ? () => change({ valuesYaml: fixed.from }) : undefined}
        >
          <Submit {...{ check, deployment, instance }} version={draft.version} blocked={Boolean(nameFault) || drafts.outdated} />
        </Outlook>
      </div>
    </Page>
  );
}
