import { SearchX } from "lucide-react";
import { SearchParam } from "@/components/Inputs";
import { Card } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { Pager, Table } from "@/components/Table";
import { Badge, Notice } from "@/components/Tone";
import { usePage, useParam } from "@/lib/address";
import { api, type Schemas } from "@/lib/api";
import { showValue } from "@/lib/words";
import { pathOf, type Instance } from "./instance";

const isOwn = ({ layer }: Schemas["Value"]) => layer === "valuesYaml" || layer === "values";
const origin = (value: Schemas["Value"]) => `${isOwn(value) ? "your values" : value.layer}${value.line ? `, line ${value.line}` : ""}`;

/** Every value that the chart sees, where it was set, and what it replaced. What was changed comes first. */
export function Origins({ instance }: { instance: Instance }) {
  const [[search], { after, limit }] = [useParam("search"), usePage()];
  const query = api.useQuery("get", "/workspaces/{workspace}/instances/{name}/values", { params: { path: pathOf(instance) } });
  const first = Number(after) || 0;

  return (
    <>
      {instance.valuesHidden && <Notice tone="neutral">Values may hold passwords, so reading them needs the deployer role.</Notice>}
      <Card flush actions={<SearchParam label="Search values" />}>
        <Loaded query={query}>
          {({ items }) => {
            const rank = (value: Schemas["EffectiveValue"]) => (isOwn(value) ? 0 : value.overrides ? 1 : 2);
            const rows = items.filter(({ path }) => path.toLowerCase().includes(search.toLowerCase())).sort((a, b) => rank(a) - rank(b));
            return (
              <>
                <Table
                  label="Values"
                  rows={rows.slice(first, first + limit)}
                  rowKey={({ path }) => path}
                  empty={<Empty icon={SearchX} title="No value matches" />}
                  columns={[
                    { title: "Path", cell: ({ path }) => <code className="font-normal wrap-anywhere">{path}</code> },
                    { title: "Value", cell: ({ value }) => <code className="wrap-anywhere whitespace-pre-wrap">{showValue(value)}</code> },
                    {
                      title: "Set in",
                      cell: (value) => (
                        <Badge tone={isOwn(value) ? "accent" : "neutral"}>
                          <span className="whitespace-normal">{origin(value)}</span>
                        </Badge>
                      ),
                    },
                    {
                      title: "Replaces",
                      muted: true,
                      cell: ({ overrides }) =>
                        overrides?.map((old, index) => (
                          <p key={index} className="text-code wrap-anywhere">
                            <code>{showValue(old.value)}</code> from {origin(old)}
                          </p>
                        )),
                    },
                  ]}
                />
                <Pager next={first + limit < rows.length ? String(first + limit) : ""} />
              </>
            );
          }}
        </Loaded>
      </Card>
    </>
  );
}
