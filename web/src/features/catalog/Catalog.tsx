import { keepPreviousData } from "@tanstack/react-query";
import { LayoutGrid, SearchX } from "lucide-react";
import { Link } from "react-router";
import { LinkButton } from "@/components/Button";
import { options, SearchParam, Select } from "@/components/Inputs";
import { Card, cardClass, Page } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { Pager } from "@/components/Table";
import { Badge, Notice } from "@/components/Tone";
import { usePage, useParam, withQuery, workspaceAddress } from "@/lib/address";
import { api, type Schemas } from "@/lib/api";
import { isPreRelease } from "@/lib/charts";
import { useDebounced } from "@/lib/debounce";
import { useMe } from "@/lib/session";
import { sentence } from "@/lib/words";
import { useCan, useWorkspace } from "@/lib/workspace";

export function Catalog() {
  const [[registry, setRegistry], search] = [useParam("registry"), useDebounced(useParam("search")[0], 200)];
  const registries = api.useQuery("get", "/registries", { params: { query: { limit: 500 } } }).data?.items ?? [];
  const query = { search, registry, ...usePage(), limit: 48 };
  const charts = api.useQuery("get", "/charts", { params: { query } }, { placeholderData: keepPreviousData });
  const filters = (
    <>
      <SearchParam label="Search charts" />
      {registries.length > 1 && (
        <Select aria-label="Registry" value={registry} onChange={({ target }) => setRegistry(target.value)}>
          <option value="">All registries</option>
          {options(registries.map(({ name }) => name))}
        </Select>
      )}
    </>
  );
  return (
    <Page title="Catalog" lead="A chart is a ready-made application. Pick one to deploy." actions={filters}>
      <Loaded query={charts}>
        {({ items, next, unreachable }) => (
          <>
            {unreachable.map(({ registry, problem }) => (
              <Notice key={registry} tone="warn" title={`The charts of ${registry} are missing`}>
                {sentence(problem)}
              </Notice>
            ))}
            {items.length === 0 && (
              <Card>{search ? <Empty icon={SearchX} title="No chart matches" /> : <NoCharts registered={registries.length > 0} />}</Card>
            )}
            <ul aria-label="Charts" className="grid grid-cols-[repeat(auto-fill,minmax(17rem,1fr))] gap-4">
              {items.map((chart) => (
                <ChartCard key={chart.chart} chart={chart} />
              ))}
            </ul>
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function NoCharts({ registered }: { registered: boolean }) {
  const action = useMe().admin && <LinkButton to="/admin/registries">{registered ? "See the registries" : "Add a registry"}</LinkButton>;
  return (
    <Empty icon={LayoutGrid} title={registered ? "No charts" : "No charts yet"} action={action}>
      {registered ? "An admin can see why under Registries." : "Charts come from registries, which an admin adds."}
    </Empty>
  );
}

function ChartCard({ chart: { chart, name, version, description, deprecated } }: { chart: Schemas["Chart"] }) {
  const root = workspaceAddress(useWorkspace().name);
  const deployer = useCan("deployer");
  return (
    <li className={`${cardClass} relative flex flex-col gap-3 p-4 motion-safe:transition-colors hover:border-edge`}>
      <div className="flex items-center gap-3">
        <span
          aria-hidden
          className="grid size-10 shrink-0 place-items-center rounded-lg bg-accent-soft text-base font-semibold text-accent uppercase"
        >
          {name.charAt(0)}
        </span>
        <div className="min-w-0">
          <h2 className="text-[0.9375rem] font-semibold">
            <Link to={`${root}/catalog/${chart}`} className="after:absolute after:inset-0">
              {name}
            </Link>
          </h2>
          <p className="truncate text-code text-muted">{chart.split("/")[0]}</p>
        </div>
      </div>
      <p className="line-clamp-3 grow text-muted">{description}</p>
      <div className="flex min-h-7 flex-wrap items-center gap-2">
        {version && <Badge>{version}</Badge>}
        {isPreRelease(version) && <Badge tone="warn">pre-release</Badge>}
        {deprecated && <Badge tone="warn">deprecated</Badge>}
        {deployer && (
          <LinkButton small aria-label={`Deploy ${name}`} className="relative ml-auto" to={withQuery(`${root}/deploy`, { chart })}>
            Deploy
          </LinkButton>
        )}
      </div>
    </li>
  );
}
