import { useEffect, useEffectEvent, useMemo } from "react";
import { useSearchParams } from "react-router";
import { later } from "@/components/later";
import { cardClass, Tabs } from "@/components/Layout";
import { useParam } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { fieldsOf, leavesOf, type Field } from "./fields";
import { isWithin } from "@/lib/tree";
import type { Draft } from "./draft";
import type { Layers } from "./layers";
import { ValuesForm } from "./ValuesForm";

const ValuesEditor = later(async () => (await import("./ValuesEditor")).ValuesEditor);
const DefaultsViewer = later(async () => (await import("./ValuesEditor")).DefaultsViewer);

/** A value that the user asked to be taken to. Each new object is a new request. */
export type Focus = Pick<Schemas["Value"], "path"> & Partial<Schemas["Value"]>;

interface ValuesProps {
  cluster: string;
  layers: Layers;
  text: string;
  unapplied: Draft["unapplied"];
  report?: Schemas["Report"];
  focus?: Focus;
  onChange: (change: Partial<Draft>) => void;
}

export type ViewProps = ValuesProps & { fields: Field[] };

const views = { "": "Form", yaml: "YAML", defaults: "Chart defaults" };

/** Three views of the values. The document holds only what the user has changed, and is sent as it is. */
export function Values(props: ValuesProps) {
  const { layers, focus } = props;
  const [params] = useSearchParams();
  const [asked, setView] = useParam("view");
  const view = asked === "yaml" || asked === "defaults" ? asked : "";
  const fields = useMemo(() => fieldsOf(layers.chart), [layers.chart]);

  const showViewOf = useEffectEvent(({ path, layer }: Focus) => {
    const inForm = leavesOf(fields).some(({ id }) => isWithin(path, id)) || Boolean(props.unapplied?.[path]);
    const inDocument = layer === "valuesYaml";
    setView(!inForm || (view === "yaml" && inDocument) ? "yaml" : "");
  });
  useEffect(() => focus && showViewOf(focus), [focus]);

  const View = { "": ValuesForm, yaml: ValuesEditor, defaults: DefaultsViewer }[view];
  const tabs = Object.entries(views).map(([name, label]) => {
    const query = new URLSearchParams({ ...Object.fromEntries(params), view: name });
    if (!name) query.delete("view");
    return { label, to: `?${query.toString()}`, current: name === view };
  });
  return (
    <section aria-label="Values" className={`${cardClass} overflow-clip`}>
      <Tabs replace label="Views of the values" tabs={tabs} className="px-2 pt-1" />
      <View {...props} fields={fields} />
    </section>
  );
}
