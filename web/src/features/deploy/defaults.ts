// What a chart and its subcharts say about their values.
import { isTree, merge, withValue, type Path, type Tree } from "@/lib/tree";
import { readValues, type Source } from "@/lib/yaml/source";

interface ChartFiles {
  /** Where a subchart's values go. */
  mount?: Path;
  valuesYaml: string;
  schemaJson?: string;
}

export interface MountedChart {
  mount: Path;
  text: string;
  source: Source;
  /** Why its values.yaml cannot be read here. */
  error?: string;
  schema: Tree;
}

export interface ChartValues {
  /** Parents come before their subcharts. */
  charts: MountedChart[];
  values: Tree;
}

function parseSchema(json = "{}"): Tree {
  try {
    const schema: unknown = JSON.parse(json);
    return isTree(schema) ? schema : {};
  } catch {
    return {}; // The check reports a broken schema.
  }
}

/** A subchart's globals are set at the top, from where Helm hands them to every chart. */
function mounted({ mount, source }: MountedChart): Tree {
  const { global, ...own } = source.values;
  return mount.length === 0 ? source.values : { ...(withValue({}, mount, own) as Tree), ...(isTree(global) && { global }) };
}

export function chartValues(files: ChartFiles[]): ChartValues {
  const charts = files
    .map(({ mount = [], valuesYaml, schemaJson }) => ({
      mount,
      text: valuesYaml,
      ...readValues(valuesYaml),
      schema: parseSchema(schemaJson),
    }))
    .sort((a, b) => a.mount.length - b.mount.length);
  const [own = {}, ...subcharts] = charts.map(mounted);
  // A parent's values win, and its keys come first.
  return { charts, values: subcharts.reduce((parents, subchart) => merge(merge(parents, subchart), parents), own) };
}
