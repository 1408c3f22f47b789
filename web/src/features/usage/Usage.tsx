import { keepPreviousData } from "@tanstack/react-query";
import { ChartColumn, Download } from "lucide-react";
import { seriesClass, seriesCount, sum } from "@/components/Bar";
import { buttonClass } from "@/components/Button";
import { Select } from "@/components/Inputs";
import { Card, Page } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { Table } from "@/components/Table";
import { useNow } from "@/components/Time";
import { useParam, withQuery } from "@/lib/address";
import { api, apiRoot, type Schemas } from "@/lib/api";
import { day } from "@/lib/lifetime";
import { plain } from "@/lib/words";
import { useWorkspace } from "@/lib/workspace";
import { DayChart } from "./DayChart";

type Figure = Schemas["DailyUse"];

const periods = [7, 30, 90];
const measures = [
  { key: "gpuHours", title: "GPU-hours" },
  { key: "cpuHours", title: "CPU-hours" },
] as const;

export const WorkspaceUsage = () => <Usage workspace={useWorkspace().name} />;

export function Usage({ workspace }: { workspace?: string }) {
  const [asked, setLength] = useParam("days");
  const length = periods.find((days) => days === Number(asked)) ?? 30;
  const now = useNow();
  const days = Array.from({ length }, (_, n) => new Date(now - (length - 1 - n) * day * 1000).toISOString().slice(0, 10));
  const period = { from: days[0], workspace };
  const usage = api.useQuery(
    "get",
    "/usage",
    { params: { query: period } },
    { placeholderData: keepPreviousData, refetchInterval: 30_000 },
  );
  const actions = (
    <>
      <Select aria-label="Period" value={length} onChange={({ target }) => setLength(target.value)}>
        {periods.map((days) => (
          <option key={days} value={days}>
            Last {days} days
          </option>
        ))}
      </Select>
      <a download href={withQuery(`${apiRoot}/usage.csv`, period)} className={buttonClass()}>
        <Download /> Download CSV
      </a>
    </>
  );
  return (
    <Page title="Usage" lead={`What ${workspace ?? "each workspace"} has reserved, by day in UTC.`} actions={actions}>
      <Loaded query={usage}>
        {({ items }) =>
          items.length > 0 ? (
            <Figures days={days} figures={items} />
          ) : (
            <Card>
              <Empty icon={ChartColumn} title="Nothing ran in this period" />
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

function Figures({ days, figures }: { days: string[]; figures: Figure[] }) {
  const totals = [...Map.groupBy(figures, ({ workspace }) => workspace)]
    .map(([workspace, own]) => ({
      workspace,
      gpuHours: sum(own.map((use) => use.gpuHours)),
      cpuHours: sum(own.map((use) => use.cpuHours)),
    }))
    .sort((a, b) => b.gpuHours - a.gpuHours || b.cpuHours - a.cpuHours);
  const names = totals.slice(0, seriesCount).map(({ workspace }) => workspace);
  const seriesOf = (workspace: string) => (names.includes(workspace) ? names.indexOf(workspace) : seriesCount);
  const labels = totals.length > seriesCount ? [...names, "Others"] : names;
  const byDay = Map.groupBy(figures, (figure) => figure.day);
  const stack = (day: string, key: "gpuHours" | "cpuHours") =>
    labels.map((_, series) =>
      sum((byDay.get(day) ?? []).filter(({ workspace }) => seriesOf(workspace) === series).map((figure) => figure[key])),
    );
  return (
    <>
      {measures.map(({ key, title }) => (
        <Card key={key} title={title} lead={`${plain(sum(totals.map((total) => total[key])))} in all`}>
          <DayChart title={title} labels={labels} days={days.map((day) => ({ day, values: stack(day, key) }))} />
        </Card>
      ))}
      {totals.length > 1 && (
        <Card flush>
          <Table
            label="Totals by workspace"
            rows={totals}
            rowKey={({ workspace }) => workspace}
            columns={[
              {
                title: "Workspace",
                cell: ({ workspace }) => (
                  <>
                    <span className={`mr-2 inline-block size-2.5 rounded-xs ${seriesClass(seriesOf(workspace))}`} />
                    {workspace}
                  </>
                ),
              },
              ...measures.map(({ key, title }) => ({ title, cell: (total: (typeof totals)[number]) => plain(total[key], 1) })),
            ]}
          />
        </Card>
      )}
    </>
  );
}
