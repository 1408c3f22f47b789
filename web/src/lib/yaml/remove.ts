// Takes keys and items out of a values file. Their comments stay.
import { isList, isTree, same, type Steps } from "@/lib/tree";
import { EditError, firstPassing, detached } from "./attempt";
import { pairsOf, type Entry, type Node } from "./nodes";
import { printInline } from "./print";
import type { Source } from "./source";
import { dropping, replacing, type Splice } from "./splice";

/** Paths, by their first step. Null stands for the end of one. */
type Wanted = Map<string | number, Wanted | null>;

function want(wanted: Wanted, [step = "", ...rest]: Steps): Wanted {
  const deeper = wanted.get(step);
  return wanted.set(step, rest.length === 0 || deeper === null ? null : want(deeper ?? (new Map() as Wanted), rest));
}

/** The value without those paths. A map that they leave empty goes too, unless it is in a list, where nothing lies below it. */
function without(value: unknown, wanted: Wanted | null | undefined, inList = false): unknown {
  if (wanted === null) return undefined;
  if (wanted && isList(value)) return value.map((item, at) => without(item, wanted.get(at), true)).filter((item) => item !== undefined);
  if (!wanted || !isTree(value) || Object.keys(value).length === 0) return value;
  const kept = Object.entries(value).map(([key, child]) => [key, without(child, wanted.get(key), inList)] as const);
  const pairs = kept.filter(([, child]) => child !== undefined);
  return pairs.length > 0 || inList ? Object.fromEntries(pairs) : undefined;
}

/** What an alias or a << brings has no text of its own, so a copy without the removed keys takes its place. */
function removalsIn(source: Source, entry: Entry, wanted: Wanted, inList: boolean): Splice[] {
  if (!entry.merges && entry.node.kind !== "alias") return removals(source, entry.node, wanted, inList, entry);
  return replacing(source, entry, { head: printInline(without(valueOf(entry), wanted, inList)), lines: [] });
}

const valueOf = (entry: Entry) => (entry.merges ? Object.fromEntries(pairsOf(entry)) : entry.node.value);

function removals(source: Source, node: Node, wanted: Wanted, inList: boolean, holder?: Entry): Splice[] {
  const within = inList || node.kind === "list";
  const wantedOf = (entry: Entry) => (entry.merges ? wanted : wanted.get(entry.key));
  const touched = node.entries.filter((entry) => pairsOf(entry).some(([key]) => wanted.has(key)));
  // Of two equal keys the last counts. If it goes, so must the first.
  const last = new Map(touched.map((entry) => [entry.key, entry]));
  const counting = (entry: Entry) => (entry.merges ? entry : (last.get(entry.key) ?? entry));
  const dropped = new Set(touched.filter((entry) => without(valueOf(counting(entry)), wantedOf(entry), within) === undefined));
  // With nothing after it, a key would be null, which removes the defaults too.
  if (holder && !node.flow && dropped.size > 0 && dropped.size === node.entries.length)
    return replacing(source, holder, { head: node.kind === "list" ? "[]" : "{}", lines: [] });
  const deeper = touched.filter((entry) => !dropped.has(entry) && counting(entry) === entry);
  return [...dropping(source, node, dropped), ...deeper.flatMap((entry) => removalsIn(source, entry, wantedOf(entry) as Wanted, within))];
}

/** Removes values, so that the layers below hold again. What repeats them through an alias keeps a copy. */
export function remove(given: Source, paths: Steps[]): Source {
  const wanted = paths.reduce<Wanted>(want, new Map());
  const source = detached(given, paths);
  const splices = source.roots.flatMap((root) => removals(source, root, wanted, false));
  const result = firstPassing(source, [splices], (values) => same(values, without(given.values, wanted) ?? {}));
  if (!result) throw new EditError(paths[0] ?? []);
  return result;
}
