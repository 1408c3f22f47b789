import { Card } from "@/components/Layout";
import { Select } from "@/components/Inputs";
import { Loaded } from "@/components/States";
import { Pager, Table } from "@/components/Table";
import { usePage, useParam } from "@/lib/address";
import { api, type Schemas } from "@/lib/api";
import { money } from "@/lib/money";
import { plain } from "@/lib/words";

type Figure = Schemas["DailyUse"];

/** `none` names the row of what has no such part. */
const parts = [
  { by: "workspace", title: "Workspace", none: "" },
  { by: "instance", title: "Instance", none: "Pods of no instance" },
  { by: "deployer", title: "Deployed by", none: "Pods of no instance" },
  { by: "accelerator", title: "Accelerator", none: "CPUs and memory" },
] as const;

/** The way to divide the use that the address asks for. */
function usePart(workspace?: string) {
  const [asked, choose] = useParam("by");
  return [parts.find(({ by }) => by === asked) ?? parts[workspace ? 1 : 0], choose] as const;
}

function costOf({ cost, currency = "", unpriced = [] }: Figure) {
  const lacking = unpriced.length > 0 && <span className="block text-xs text-muted">No price for {unpriced.join(", ")}</span>;
  return (
    <>
      {cost !== undefined && money(cost, currency)}
      {lacking}
    </>
  );
}

export function Totals({ from, workspace }: { from?: string; workspace?: string }) {
  const [{ by, title, none }, choose] = usePart(workspace);
  const query = { from, workspace, by, total: true, after: usePage().after, limit: 500 };
  const totals = api.useQuery("get", "/usage", { params: { query } }, { refetchInterval: 30_000 });
  const choice = (
    <Select aria-label="Divide by" value={by} onChange={({ target }) => choose(target.value)}>
      {parts.map(({ by }) => (
        <option key={by} value={by}>
          By {by}
        </option>
      ))}
    </Select>
  );
  return (
    <Card flush title="Totals" actions={choice}>
      <Loaded query={totals}>
        {({ items, next }) => (
          <>
            <Table
              label={`Totals by ${by}`}
              rows={items.toSorted((a, b) => b.gpuHours - a.gpuHours || b.cpuHours - a.cpuHours)}
              rowKey={(_, index) => index}
              columns={[
                { title, cell: (use) => use[by] ?? none },
                by !== "workspace" && !workspace && { title: "Workspace", muted: true, cell: (use) => use.workspace },
                { title: "GPU-hours", cell: ({ gpuHours }) => plain(gpuHours) },
                { title: "CPU-hours", cell: ({ cpuHours }) => plain(cpuHours) },
                items.some(({ cost }) => cost !== undefined) && { title: "Cost", cell: costOf },
              ]}
            />
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
