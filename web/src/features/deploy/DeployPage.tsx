import { useMemo, useState } from "react";
import { useLocation, useNavigate } from "react-router";
import { Button } from "@/components/Button";
import { fieldErrors } from "@/components/Form";
import { Page } from "@/components/Layout";
import { Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { instanceAddress, useParam, workspaceAddress } from "@/lib/address";
import { body, client, once, problemOf, type Schemas } from "@/lib/api";
import { useChart } from "@/lib/charts";
import { useMe } from "@/lib/session";
import { lastPart } from "@/lib/words";
import { useWorkspace } from "@/lib/workspace";
import { requestOf, useCheck } from "./check";
import { edit, parse, readValues } from "./document";
import { useDraft, type Draft } from "./draft";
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
  const navigate = useNavigate();
  const [[version, setVersion], [preset, setPreset]] = [useParam("version"), useParam("preset")];
  const key = `draft:${useMe().username}:${workspace}:${instance ? `upgrade:${instance.name}` : `install:${chart}`}`;
  const drafts = useDraft(key, fresh, { ...(version && { version }), ...(preset && { preset }) });
  const { draft } = drafts;
  // A diagnosis leads here with the value that it blames.
  const [focus, setFocus] = useState((useLocation().state as { focus?: Focus } | null)?.focus);
  const [fixed, setFixed] = useState<{ from: string; to: string }>();

  const details = useChart(chart, draft.version);
  const presetYaml = presets.find(({ name }) => name === draft.preset)?.valuesYaml ?? "";
  const defaults = useMemo(() => parse(details.data?.valuesYaml ?? ""), [details.data]);
  const below = useMemo(() => merge(readValues(defaults).values, readValues(presetYaml).values), [defaults, presetYaml]);

  const nameFault = useNameFault(instance ? undefined : draft.name);
  const check = useCheck(workspace, chart, draft, !nameFault);

  function change(next: Partial<Draft>) {
    drafts.change(next);
    // On a reload the address would win, so it gives way.
    if (next.version !== undefined && version) setVersion("");
    if (next.preset !== undefined && preset) setPreset("");
  }

  function applyFix(fix: Schemas["Fix"]) {
    const earlier = merge(below, readValues(draft.valuesYaml).values);
    const edits = settings(fix.values).map(({ path, value }) => ({ path, value: fillPlaceholders(value, valueAt(earlier, path)) }));
    const valuesYaml = edit(draft.valuesYaml, below, edits);
    setFixed({ from: draft.valuesYaml, to: valuesYaml });
    change({ valuesYaml });
  }

  async function deploy(options: Pick<Schemas["DeployRequest"], "override" | "accept" | "reviewed">) {
    // The version on screen, even if a newer one has been published since.
    const shown = { ...draft, version: draft.version || (details.data?.version ?? "") };
    const request = { ...requestOf(chart, shown), baseRevision: draft.baseRevision, ...options };
    const params = { path: { workspace, name: draft.name }, header: once() };
    const sent = instance
      ? client.PUT("/workspaces/{workspace}/instances/{name}", { params, body: request })
      : client.POST("/workspaces/{workspace}/instances", { params, body: request });
    const accepted = await body(sent).catch((error: unknown) => {
      if (problemOf(error)?.report ?? problemOf(error)?.status === 409) check.again();
      throw error;
    });
    drafts.forget();
    await navigate(instanceAddress(accepted));
  }

  const outdated = instance && instance.revision !== draft.baseRevision;
  return (
    <Page
      title={instance ? `Upgrade ${instance.name}` : `Deploy ${lastPart(chart)}`}
      back={
        instance
          ? { to: instanceAddress(instance), label: instance.name }
          : { to: `${workspaceAddress(workspace)}/catalog/${chart}`, label: "About this chart" }
      }
      actions={
        <span className="flex h-7 items-center justify-between gap-2 text-muted sm:h-9">
          {drafts.kept ? (drafts.restored ? "Draft restored" : "Draft saved") : "Your changes are kept as a draft"}
          {drafts.kept && (
            <Button small onClick={() => drafts.discard()}>
              Discard
            </Button>
          )}
        </span>
      }
    >
      {drafts.unsaved && <Notice tone="warn">This browser’s storage is full or switched off, so a reload would lose the draft.</Notice>}
      {outdated && (
        <Notice
          tone="warn"
          title={`${instance.name} has changed since this draft began`}
          actions={
            <>
              <Button onClick={() => drafts.discard()}>Start from revision {instance.revision}</Button>
              <Button onClick={() => change({ baseRevision: instance.revision })}>Keep my draft</Button>
            </>
          }
        >
          The draft is based on revision {draft.baseRevision}, and would replace the values of revision {instance.revision}.
        </Notice>
      )}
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
          <Submit {...{ check, deploy, instance }} version={draft.version} blocked={Boolean(nameFault ?? outdated)} />
        </Outlook>
      </div>
    </Page>
  );
}
