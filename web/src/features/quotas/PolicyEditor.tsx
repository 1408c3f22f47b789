import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Check } from "lucide-react";
import { Button } from "@/components/Button";
import { fieldErrors, SelectField, TextField } from "@/components/Form";
import { Checkbox } from "@/components/Inputs";
import { Card, cardClass } from "@/components/Layout";
import { Stale } from "@/components/Stale";
import { Loaded, messageOf } from "@/components/States";
import { Notice } from "@/components/Tone";
import { body, client, type Schemas } from "@/lib/api";
import { useDebounced } from "@/lib/debounce";
import { isStale, useReload } from "@/lib/version";
import { count, sentence } from "@/lib/words";
import { Elsewhere, QuotaFields, type Remarks } from "./AmountFields";
import { GrantFields } from "./GrantFields";
import { GuaranteeFields } from "./GuaranteeFields";
import { LimitFields } from "./LimitFields";
import { amountsOf } from "./policy";
import { requestOf, usePolicyEdits, type PolicyPath } from "./policyEdits";
import { Unbind } from "./Removal";

interface Props {
  path: PolicyPath;
  binding?: Schemas["Binding"];
}

/** What saving would give, and what contradicts what. The rules are the server's, so the editor cannot drift from them. */
function usePreview(path: PolicyPath, request: Schemas["BindingRequest"], enabled = true) {
  return useQuery({
    queryKey: ["preview", path, request],
    queryFn: ({ signal }) =>
      body(client.POST("/workspaces/{workspace}/bindings/{cluster}/preview", { params: { path }, body: request, signal })),
    placeholderData: keepPreviousData,
    gcTime: 0,
    enabled,
  });
}

export function PolicyEditor({ path, binding }: Props) {
  const proposal = usePreview(path, { adopt: true }, !binding);
  const [round, reload] = useReload();
  const start = binding ?? proposal.data ?? (proposal.isError ? {} : undefined);
  return start ? <Editor key={round} {...{ path, binding, start, reload }} /> : <Loaded query={proposal}>{() => null}</Loaded>;
}

function Editor({ path, binding, start, reload }: Props & { start: Schemas["BindingRequest"]; reload: () => void }) {
  const { state, change, edited, etag, save } = usePolicyEdits(path, start, binding?.etag);
  const preview = usePreview(path, requestOf(useDebounced(state)), !binding?.unreachableSince);
  const untouched = save.variables === state;
  if (binding?.unreachableSince && !edited) {
    return (
      <Card title={`Cluster ${path.cluster} does not answer`} actions={<Unbind binding={binding} onDone={reload} />}>
        <p>{sentence(binding.problem ?? "")}.</p>
        <p className="mt-2 text-muted">The quota can be changed once it answers. If it is gone for good, remove the workspace from it.</p>
      </Card>
    );
  }

  const error = (untouched && !isStale(save.error) && save.error) || preview.error;
  const errors = fieldErrors(error);
  const warnings = preview.isError ? [] : (preview.data?.warnings ?? []);
  const injected = amountsOf({ limits: { container: preview.data?.defaults ?? {} } });
  const remarks: Remarks = { errors, warnings, injected, enforced: Object.keys(preview.data?.quota ?? {}) };
  const fields = {
    amounts: state.amounts,
    remarks,
    onChange: (name: string, text: string) => change({ amounts: { ...state.amounts, [name]: text } }),
  };
  return (
    <form
      className="space-y-5"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate(state);
      }}
    >
      {!binding && (
        <Notice tone="accent">{`${path.workspace} has no quota on ${path.cluster} yet. Adjust this proposal and save it.`}</Notice>
      )}
      {binding?.problem && <Notice tone="warn">{sentence(binding.problem)}</Notice>}
      <Card
        title={`Quota on ${path.cluster}`}
        lead="What all of the workspace’s instances may reserve together. Empty means no limit, but accelerators must be granted."
      >
        <QuotaFields {...fields} />
      </Card>
      <Card
        title="Guarantee"
        lead="Cards that the workspace gets back on demand. Beyond them it borrows idle ones, up to its quota. This needs Kueue."
      >
        <GuaranteeFields {...fields} />
      </Card>
      <Card title="Limits" lead="Bounds for each container and pod. Grey figures are what Berth fills in.">
        <LimitFields {...fields} />
      </Card>
      <Card title="Grants" lead="What the cluster refuses unless it is listed here. Separate entries with commas.">
        <GrantFields grants={state.grants} remarks={remarks} onChange={(grants) => change({ grants })} />
      </Card>
      <Card title="Namespace and security" actions={binding && <Unbind binding={binding} onDone={reload} />}>
        <div className="grid gap-4 sm:grid-cols-2">
          <TextField
            label="Namespace"
            disabled={Boolean(binding)}
            error={errors.namespace}
            value={state.namespace}
            onChange={({ target }) => change({ namespace: target.value })}
          />
          <SelectField
            label="Pod security"
            value={state.podSecurity}
            onChange={({ target }) => change({ podSecurity: target.value as typeof state.podSecurity })}
          >
            <option value="restricted">Restricted: no root either</option>
            <option value="baseline">Baseline: no access to the node</option>
            <option value="privileged">Privileged: pods can take over nodes</option>
          </SelectField>
          <Checkbox
            label="Keep other workspaces out"
            hint="A NetworkPolicy refuses their traffic. The ports of LoadBalancer and NodePort Services stay open."
            checked={state.isolated}
            onChange={({ target }) => change({ isolated: target.checked })}
          />
          {!binding && (
            <Checkbox
              label="Adopt the namespace if it exists"
              hint="Members get all that is in it."
              checked={state.adopt}
              onChange={({ target }) => change({ adopt: target.checked })}
            />
          )}
          <Elsewhere remarks={remarks} part={(field) => field === "isolated"} shown={[]} />
        </div>
      </Card>
      <div
        className={`${cardClass} sticky bottom-3 flex flex-wrap items-center justify-end gap-x-3 gap-y-2 px-4 py-3 shadow-float sm:px-5`}
      >
        {isStale(save.error) && (
          <div className="w-full">
            <Stale adding={!etag} onLoad={reload} />
          </div>
        )}
        <p role="status" className="flex min-w-0 flex-[1_1_8rem] items-center gap-1.5 font-medium">
          {error ? (
            <span className="text-bad">{messageOf(error)}</span>
          ) : untouched && save.isSuccess ? (
            <>
              <Check className="text-good" /> Saved
            </>
          ) : warnings.length > 0 ? (
            <span className="text-warn">{count(warnings.length, "warning")}</span>
          ) : (
            <span className="font-normal text-muted">{preview.data && "No contradictions"}</span>
          )}
        </p>
        <Button type="submit" look="primary" busy={save.isPending}>
          Save
        </Button>
      </div>
    </form>
  );
}
