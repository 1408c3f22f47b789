import { lazy, Suspense, useEffect, useEffectEvent, useMemo } from "react";
import { useSearchParams } from "react-router";
import type { Document } from "yaml";
import { cardClass, Tabs } from "@/components/Layout";
import { Loading } from "@/components/States";
import { useParam } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { fieldsOf, leavesOf, type Field } from "./fields";
import { isWithin, type Tree } from "@/lib/tree";
import { ValuesForm } from "./ValuesForm";

const ValuesEditor = lazy(async () => ({ default: (await import("./ValuesEditor")).ValuesEditor }));

/** A value that the user asked to be taken to. Each new object is a new request. */
export type Focus = Schemas["Value"];

interface ValuesProps {
  cluster: string;
  details: Schemas["ChartDetails"];
  defaults: Document;
  /** The defaults with the preset over them: what holds wherever the document is silent. */
  below: Tree;
  text: string;
  report?: Schemas["Report"];
  focus?: Focus;
  onChange: (text: string) => void;
}

export type ViewProps = ValuesProps & { fields: Field[] };

const views = { "": "Form", yaml: "YAML", defaults: "Chart defaults" };

/** Three views of the values. The document holds only what the user has changed, and is sent as it is. */
export function Values(props: ValuesProps) {
  const { details, defaults, below, focus } = props;
  const [params] = useSearchParams();
  const [asked, setView] = useParam("view");
  const view = asked === "yaml" || asked === "defaults" ? asked : "";
  const fields = useMemo(() => fieldsOf(details.schemaJson, defaults, below), [details, defaults, below]);

  const showViewOf = useEffectEvent(({ path, layer }: Focus) => {
    const inForm = leavesOf(fields).some(({ id }) => isWithin(path, id));
    const inDocument = layer === "valuesYaml";
    setView(!inForm || (view === "yaml" && inDocument) ? "yaml" : "");
  });
  useEffect(() => focus && showViewOf(focus), [focus]);

  const tabs = Object.entries(views).map(([name, label]) => {
    const query = new URLSearchParams({ ...Object.fromEntries(params), view: name });
    if (!name) query.delete("view");
    return { label, to: `?${query.toString()}`, current: name === view };
  });
  return (
    <section aria-label="Values" className={`${cardClass} overflow-clip`}>
      <Tabs replace label="Views of the values" tabs={tabs} className="px-2 pt-1" />
      <Suspense fallback={<Loading />}>
        {view === "" ? (
          <ValuesForm {...props} fields={fields} />
        ) : (
          <ValuesEditor {...props} fields={fields} showDefaults={view === "defaults"} />
        )}
      </Suspense>
    </section>
  );
}
