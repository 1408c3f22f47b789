import { useQuery } from "@tanstack/react-query";
import { Bar, Legend, seriesClass, seriesCount, sum } from "@/components/Bar";
import { Card } from "@/components/Layout";
import { Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { api, type Schemas } from "@/lib/api";
import { amount, brief, byRank, isScarce, resource } from "@/lib/quantity";
import { sentence } from "@/lib/words";
import { useWorkspace } from "@/lib/workspace";
import { sharesOf } from "./shares";

const refetchInterval = 5000;

export function Quotas() {
  const { name: workspace } = useWorkspace();
  const bindings = api.useQuery("get", "/workspaces/{workspace}/bindings", { params: { path: { workspace } } }, { refetchInterval });
  return <Loaded query={bindings}>{({ items }) => items.map((binding) => <Quota key={binding.cluster} binding={binding} />)}</Loaded>;
}

/** HAMi enforces these keys, and Kubernetes does not count them. */
function usedOfCards(shares: Schemas["Share"][]): Record<string, string> {
  const keys = ["limits.nvidia.com/gpumem", "limits.nvidia.com/gpucores"];
  return Object.fromEntries(keys.map((key) => [key, String(sum(shares.map(({ used }) => amount(used[key]))))]));
}

function Quota({ binding }: { binding: Schemas["BindingState"] }) {
  const { workspace, cluster, quota = {}, guaranteed = {}, problem, grants, unreachableSince } = binding;
  const divided = useQuery({ ...sharesOf(workspace, cluster), refetchInterval, enabled: !unreachableSince }).data?.items;
  const shares = divided ?? [];
  const used = { ...(divided && usedOfCards(divided)), ...binding.used };
  const keys = Object.keys(quota)
    .filter((key) => resource(key).main || (isScarce(key) && amount(quota[key]) > 0) || amount(used[key]) > 0.8 * amount(quota[key]))
    .sort(byRank);
  const ungranted = Object.keys(quota).filter((key) => resource(key).accelerator && !keys.includes(key));
  const labels = (some: string[]) => some.map((key) => resource(key).label).join(", ");

  // The instances with the largest part of any one resource get a colour each.
  const weight = (share: Schemas["Share"]) => Math.max(0, ...keys.map((key) => amount(share.used[key]) / (amount(quota[key]) || Infinity)));
  const holders = shares.filter((share) => share.instance && weight(share) > 0);
  const named = holders
    .toSorted((a, b) => weight(b) - weight(a))
    .slice(0, seriesCount)
    .sort((a, b) => a.instance.localeCompare(b.instance));
  const restOf = (key: string) => amount(used[key]) - sum(named.map((share) => amount(share.used[key])));
  const legend = named.map(({ instance }, index) => ({ label: instance, className: seriesClass(index) }));
  if (keys.some((key) => restOf(key) > 1e-6)) legend.push({ label: "Other", className: seriesClass(seriesCount) });

  return (
    <Card title={`Quota on ${cluster}`} actions={<Legend entries={legend} />}>
      {problem && !unreachableSince && (
        <div className="mb-4">
          <Notice tone="warn" title="These figures may be out of date">
            {sentence(problem)}
          </Notice>
        </div>
      )}
      {keys.length === 0 && <p className="text-muted">This workspace has no limit on CPUs, memory, GPUs or storage.</p>}
      <div className="grid grid-cols-[repeat(auto-fit,minmax(8.5rem,1fr))] gap-x-6 gap-y-4">
        {keys.map((key) => {
          const { label, format } = resource(key);
          const parts = [
            ...named.map((share) => ({ name: share.instance, value: amount(share.used[key]) })),
            { name: "Other", value: restOf(key) },
          ];
          const segments = parts.map(({ name, value }, index) => ({
            value: value > 1e-6 ? value : 0,
            title: `${name}: ${format(value)}`,
            className: seriesClass(index < named.length ? index : seriesCount),
          }));
          const figure = key in used ? format(amount(used[key])) : "?";
          const held = segments.filter(({ value }) => value > 0).map(({ title }) => `; ${title}`);
          return (
            <div key={key} className="flex flex-col">
              <p className="grow text-muted">{label}</p>
              <p className="mb-2 text-muted">
                <span className="text-xl font-semibold tracking-tight text-ink">{figure}</span> of {format(amount(quota[key]))}
              </p>
              <Bar
                label={`${label}: ${figure} of ${format(amount(quota[key]))}${held.join("")}`}
                total={amount(quota[key])}
                segments={segments}
              />
            </div>
          );
        })}
      </div>
      {brief(guaranteed) && (
        <p className="mt-4 text-code text-muted">
          Guaranteed: {brief(guaranteed)}. Any more are borrowed, and their owner can take them back.
        </p>
      )}
      {grants?.unlimited && <p className="mt-4 text-code text-muted">No limit on {labels(grants.unlimited)}.</p>}
      {ungranted.length > 0 && <p className="mt-4 text-code text-muted">None granted of {labels(ungranted)}.</p>}
    </Card>
  );
}
