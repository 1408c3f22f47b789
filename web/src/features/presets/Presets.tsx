import { keepPreviousData } from "@tanstack/react-query";
import { Library, SlidersHorizontal } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { LinkButton } from "@/components/Button";
import { SearchParam } from "@/components/Inputs";
import { Card, Page } from "@/components/Layout";
import { RegistryStatus } from "@/components/RegistryStatus";
import { Empty, Loaded } from "@/components/States";
import { useParam, withQuery } from "@/lib/address";
import { api } from "@/lib/api";
import { useRegistryStatus } from "@/lib/charts";
import { useDebounced } from "@/lib/debounce";
import { ChartPresets } from "./ChartPresets";

export function Presets() {
  const [[asked], search] = [useParam("chart"), useDebounced(useParam("search")[0], 200)];
  // It must not turn into another chart under an open dialog.
  const steady = { enabled: !asked, placeholderData: keepPreviousData, refetchOnWindowFocus: false };
  const first = api.useQuery("get", "/charts", { params: { query: { search, limit: 1 } } }, steady).data?.items[0]?.chart;
  const chart = asked || first;
  const registries = api.useQuery("get", "/registries", { params: { query: { limit: 500 } } });
  return (
    <Page title="Presets" lead="Named values for a chart, such as small and large. Changing one alters no instance until its next upgrade.">
      <Loaded query={registries}>
        {({ items }) =>
          items.length === 0 ? (
            <Card>
              <Empty icon={Library} title="No registries yet" action={<LinkButton to="/admin/registries">Add a registry</LinkButton>}>
                A preset belongs to a chart, and charts come from registries.
              </Empty>
            </Card>
          ) : (
            <div className="grid items-start gap-5 md:grid-cols-[19rem_minmax(0,1fr)]">
              <Card flush actions={<SearchParam label="Search charts" className="w-full" />}>
                <nav aria-label="Charts" tabIndex={0} className="max-h-96 divide-y overflow-y-auto -outline-offset-2 md:max-h-[70vh]">
                  {items.map(({ name }) => (
                    <RegistryCharts key={name} registry={name} current={chart} search={search} />
                  ))}
                </nav>
              </Card>
              {chart ? (
                <ChartPresets key={chart} chart={chart} />
              ) : (
                <Card>
                  <Empty icon={SlidersHorizontal} title="Pick a chart to see its presets" />
                </Card>
              )}
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

interface ListProps {
  registry: string;
  current?: string;
  search: string;
}

/** Each registry is asked by itself, so that a slow one holds up no other. */
function RegistryCharts({ registry, current, search }: ListProps) {
  const state = useRegistryStatus(registry).data?.state ?? "checking";
  // Its charts stay while it is tested again.
  const [listed, setListed] = useState(false);
  if (state !== "checking" && listed !== (state === "ready")) setListed(!listed);
  return (
    <div className="p-2">
      <div className="flex flex-wrap items-baseline justify-between gap-x-3 gap-y-1 px-3 py-1.5">
        <h2 className="min-w-0 font-semibold">{registry}</h2>
        <RegistryStatus registry={registry} />
      </div>
      <ChartLinks {...{ registry, current, search, listed }} />
    </div>
  );
}

/** Of a registry that lists no charts, those that have presets can still be chosen. */
function ChartLinks({ registry, current, search, listed }: ListProps & { listed: boolean }) {
  const query = { registry, search, withPresets: !listed, limit: 50 };
  return (
    <Loaded query={api.useQuery("get", "/charts", { params: { query } }, { placeholderData: keepPreviousData })}>
      {({ items, next }) => (
        <>
          {items.map(({ chart }) => (
            <Link
              key={chart}
              to={withQuery("/admin/presets", { chart, search })}
              aria-current={chart === current}
              className="block rounded-md px-3 py-2 font-medium text-muted hover:bg-sunken aria-[current=true]:bg-accent-soft aria-[current=true]:text-accent"
            >
              {chart}
            </Link>
          ))}
          {(next || (listed && search && items.length === 0)) && (
            <p className="px-3 py-2 text-muted">{next ? "Search to find more." : "No chart matches."}</p>
          )}
        </>
      )}
    </Loaded>
  );
}
