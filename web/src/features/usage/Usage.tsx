import { keepPreviousData } from "@tanstack/react-query";
import { ChartColumn, Download } from "lucide-react";
import { seriesCount, sum } from "@/components/Bar";
import { buttonClass } from "@/components/Button";
import { Select } from "@/components/Inputs";
import { Card, Page } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { useNow } from "@/components/Time";
import { useParam, withQuery } from "@/lib/address";
import { api, apiRoot, type Schemas } from "@/lib/api";
import { day } from "@/lib/lifetime";
import { money } from "@/lib/money";
import { plain } from "@/lib/words";
import { useWorkspace } from "@/lib/workspace";
import { DayChart } from "./DayChart";
import { Totals } from "./Totals";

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
  const [now, [by]] = [useNow(), useParam("by")];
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
      <a download href={withQuery(`${apiRoot}/usage.csv`, { ...period, by })} className={buttonClass()}>
        <Download /> Download CSV
      </a>
    </>
  );
  return (
    <Page title="Usage" lead={`What ${workspace ?? "each workspace"} has reserved, by day in UTC.`} actions={actions}>
      <Loaded query={usage}>
        {({ items }) =>
          items.length > 0 ? (
            <>
              <Figures days={days} figures={items} />
              <Totals {...period} />
            </>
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

const costIn = (currency: string) => (figure: Figure) => (figure.currency === currency ? (figure.cost ?? 0) : 0);

function costLead(figures: Figure[], currency: string) {
  const complete = figures.every(({ cost, unpriced }) => cost !== undefined && !unpriced);
  return `${complete ? "" : "At least "}${money(sum(figures.map(costIn(currency))), currency)} in all`;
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
  const stacks = (measure: (figure: Figure) => number) =>
    days.map((day) => ({
      day,
      values: labels.map((_, series) => sum((byDay.get(day) ?? []).filter(({ workspace }) => seriesOf(workspace) === series).map(measure))),
    }));
  const currencies = [...new Set(figures.flatMap(({ currency }) => currency ?? []))];
  return (
    <>
      {measures.map(({ key, title }) => (
        <Card key={key} title={title} lead={`${plain(sum(totals.map((total) => total[key])))} in all`}>
          <DayChart title={title} labels={labels} days={stacks((figure) => figure[key])} />
        </Card>
      ))}
      {currencies.map((currency) => (
        <Card key={currency} title={currencies.length > 1 ? `Cost in ${currency}` : "Cost"} lead={costLead(figures, currency)}>
          <DayChart title={`Cost in ${currency}`} labels={labels} days={stacks(costIn(currency))} />
        </Card>
      ))}
    </>
  );
}
