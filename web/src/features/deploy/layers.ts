// The layers of values as the server stacks them: the user's over the preset's, and the result over the chart's.
import { useMemo } from "react";
import { messageOf } from "@/components/States";
import { api, type Schemas } from "@/lib/api";
import { isTree, merge, valueAt, type Path, type Tree } from "@/lib/tree";
import { set } from "@/lib/yaml/edit";
import { readValues, type Source } from "@/lib/yaml/source";
import { chartValues, type ChartValues } from "./defaults";

export interface Layers {
  chart: ChartValues;
  preset: Tree;
  /** What holds wherever the document is silent. */
  below: Tree;
}

export function layersOf(chart: ChartValues, presetYaml: string): Layers {
  const preset = readValues(presetYaml).source.values;
  return { chart, preset, below: merge(chart.values, preset) };
}

export function useLayers(details: Schemas["ChartDetails"] | undefined, presetYaml: string) {
  const params = { query: { chart: details?.chart ?? "", version: details?.version } };
  const options = { enabled: Boolean(details?.hasSubcharts), staleTime: 60_000, refetchOnWindowFocus: false };
  const subcharts = api.useQuery("get", "/charts/subcharts", { params }, options);
  const chart = useMemo(() => chartValues(details ? [details, ...(subcharts.data?.items ?? [])] : []), [details, subcharts.data]);
  const unread = chart.charts.find(({ error }) => error)?.error;
  const gap = subcharts.isError ? messageOf(subcharts.error) : unread && `A values.yaml cannot be read here, at ${unread}`;
  return { layers: useMemo(() => layersOf(chart, presetYaml), [chart, presetYaml]), gap };
}

export interface Stack extends Layers {
  source: Source;
  /** The document over the preset. */
  given: Tree;
  /** What the chart will get. */
  effective: Tree;
}

export function stackOf(layers: Layers, source: Source): Stack {
  const given = merge(layers.preset, source.values);
  return { ...layers, source, given, effective: merge(layers.chart.values, given) };
}

/** Whether null, or another value that is no map, stands at the path in the place of all that the chart has below it. */
export const isCutOff = ({ given }: Stack, path: Path) => valueAt(given, path) !== undefined && !isTree(valueAt(given, path));

/** Readies the document for a value at the path. A null above it must become a map, which would bring the defaults back, so each gets a null. */
export function makeRoom(stack: Stack, path: Path): Source {
  function nulls(at: Path): Tree | null {
    const step = path[at.length];
    if (step === undefined) return null;
    const keys = [stack.chart.values, stack.preset]
      .map((layer) => valueAt(layer, at))
      .filter(isTree)
      .flatMap(Object.keys);
    return { ...Object.fromEntries(keys.map((key) => [key, null])), [step]: nulls([...at, step]) };
  }
  const cut = path.map((_, depth) => path.slice(0, depth)).find((above) => isCutOff(stack, above));
  return cut ? set(stack.source, cut, nulls(cut)) : stack.source;
}
