import { FileText } from "lucide-react";
import { useParams } from "react-router";
import { LinkButton } from "@/components/Button";
import { CodeBlock } from "@/components/Code";
import { SelectField } from "@/components/Form";
import { options } from "@/components/Inputs";
import { Card, Facts, Page } from "@/components/Layout";
import { Markdown } from "@/components/Markdown";
import { Empty, Loaded } from "@/components/States";
import { Badge } from "@/components/Tone";
import { useParam, withQuery, workspaceAddress } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { isPreRelease, useChart, usePresets, useVersions } from "@/lib/charts";
import { lastPart } from "@/lib/words";
import { useCan, useWorkspace } from "@/lib/workspace";

export function ChartPage() {
  return (
    <Loaded page query={useChart(useParams()["*"] ?? "", useParam("version")[0])}>
      {(details) => <Chart details={details} />}
    </Loaded>
  );
}

function Chart({ details }: { details: Schemas["ChartDetails"] }) {
  const { chart, description, readme, appVersion, deprecated } = details;
  const [{ name: workspace }, deployer] = [useWorkspace(), useCan("deployer")];
  const [version, setVersion] = useParam("version");
  const versions = useVersions(chart, details.version);
  const presets = usePresets(chart).data?.items ?? [];
  const deployAddress = (preset?: string) => withQuery(`${workspaceAddress(workspace)}/deploy`, { chart, version, preset });
  return (
    <Page
      title={lastPart(chart)}
      badge={(deprecated ?? isPreRelease(details.version)) && <Badge tone="warn">{deprecated ? "deprecated" : "pre-release"}</Badge>}
      lead={description}
      back={{ to: `${workspaceAddress(workspace)}/catalog`, label: "Catalog" }}
      actions={
        deployer && (
          <LinkButton look="primary" to={deployAddress()}>
            Deploy
          </LinkButton>
        )
      }
    >
      <div className="grid items-start gap-5 xl:grid-cols-[minmax(0,1fr)_19rem]">
        <div className="min-w-0 space-y-5 xl:order-last">
          <Card>
            <SelectField
              label="Version"
              className="mb-4"
              value={version || details.version}
              onChange={({ target }) => setVersion(target.value)}
            >
              {options(versions)}
            </SelectField>
            <Facts of={{ Chart: chart, Application: appVersion }} />
          </Card>
          {presets.length > 0 && (
            <Card flush title="Presets">
              <ul className="divide-y">
                {presets.map(({ name, description, valuesYaml, defaultIn }) => (
                  <li key={name} className="space-y-2 px-5 py-4">
                    <div className="flex items-center gap-2">
                      <h3 className="min-w-0 font-medium">{name}</h3>
                      {defaultIn?.includes(workspace) && <Badge tone="accent">default</Badge>}
                      {deployer && (
                        <LinkButton small className="ml-auto" aria-label={`Use preset ${name}`} to={deployAddress(name)}>
                          Use
                        </LinkButton>
                      )}
                    </div>
                    {description && <p className="text-muted">{description}</p>}
                    <details>
                      <summary className="mb-1 text-code text-muted">Values</summary>
                      <CodeBlock label={`the values of ${name}`} text={valuesYaml.trimEnd()} />
                    </details>
                  </li>
                ))}
              </ul>
            </Card>
          )}
        </div>
        <Card>{readme ? <Markdown text={readme} /> : <Empty icon={FileText} title="This chart has no README" />}</Card>
      </div>
    </Page>
  );
}
