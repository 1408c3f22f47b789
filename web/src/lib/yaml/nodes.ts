// The parts of a YAML text, each with its place in it.
import { isTree } from "@/lib/tree";

export interface Range {
  start: number;
  end: number;
}

/** Its range leaves out its anchor. A value that was left out has an empty one. */
export interface Node extends Range {
  kind: "scalar" | "alias" | "map" | "list";
  value: unknown;
  entries: Entry[];
  /** Whether it is a map or a list between brackets. */
  flow?: boolean;
  /** Where the | or > of a block scalar ends, with its indicators. */
  headerEnd?: number;
  /** Where the name of its anchor starts. */
  anchor?: number;
  /** What an alias repeats. */
  target?: Node;
  /** The number of nodes in it, once aliases are expanded. */
  size: number;
}

/** A key or a dash, with its value. */
export interface Entry {
  key: string | number;
  /** Whether the key is <<. */
  merges: boolean;
  /** Whether the key is written as a number or a boolean, which Helm turns into text. */
  retyped: boolean;
  /** Where whatever precedes it ends. Only comments and indicators lie between. */
  previousEnd: number;
  start: number;
  /** Just after the colon or the dash, or after the value's anchor. */
  open: number;
  node: Node;
  inFlow: boolean;
  /** Where the comma after it stands. */
  comma?: number;
}

/** A map's entries, with those that its << brings. */
const withMerged = (entries: Entry[]): Entry[] =>
  entries.flatMap((entry) => {
    const maps = entry.node.kind === "list" ? entry.node.entries.map(({ node }) => node) : [entry.node];
    return entry.merges ? maps.flatMap((map) => withMerged((map.target ?? map).entries)) : entry;
  });

/** A key that stands both as a number or a boolean, and as text. */
export function clashIn(entries: Entry[]) {
  const all = withMerged(entries);
  const retyped = new Set(all.filter((entry) => entry.retyped).map(({ key }) => key));
  return all.find((entry) => !entry.retyped && retyped.has(entry.key));
}

/** What an entry sets in its map. Of the maps after a <<, the first wins. */
export function pairsOf({ key, merges, node }: Entry): [string | number, unknown][] {
  return merges ? [node.value].flat().filter(isTree).toReversed().flatMap(Object.entries) : [[key, node.value]];
}
