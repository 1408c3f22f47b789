// Takes keys and items out of a values file. Their comments stay.
import { isList, isTree, same, valueAt, type Steps } from "@/lib/tree";
import { EditError, firstPassing, detached } from "./attempt";
import { set } from "./edit";
import { entryAt } from "./places";
import type { Entry, Node } from "./nodes";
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

function removals(source: Source, node: Node, wanted: Wanted, inList: boolean, holder?: Entry): Splice[] {
  const within = inList || node.kind === "list";
  const touched = node.entries.filter(({ key, merges }) => wanted.has(key) && !merges);
  // Of two equal keys the last counts. If it goes, so must the first.
  const last = new Map(touched.map((entry) => [entry.key, entry]));
  const dropped = new Set(touched.filter(({ key }) => without(last.get(key)?.node.value, wanted.get(key), within) === undefined));
  // With nothing after it, a key would be null, which removes the defaults too.
  if (holder && !node.flow && dropped.size > 0 && dropped.size === node.entries.length)
    return replacing(source, holder, { head: node.kind === "list" ? "[]" : "{}", lines: [] });
  const deeper = [...last.values()].filter((entry) => !dropped.has(entry));
  return [
    ...dropping(source, node, dropped),
    ...deeper.flatMap((entry) => removals(source, entry.node, wanted.get(entry.key) as Wanted, within, entry)),
  ];
}

/** An alias or a << brings keys that have no text of their own. The map that has them is written out. */
function spelledOut(source: Source, path: Steps): Source {
  const written = path.map((_, depth) => path.slice(0, depth + 1)).map((steps) => ({ steps, node: entryAt(source, steps)?.node }));
  const borrows = (node?: Node) => node?.kind === "alias" || node?.entries.some(({ merges }) => merges);
  const map = written.slice(0, -1).find(({ node }) => borrows(node));
  return map ? set(source, map.steps, valueAt(source.values, map.steps)) : source;
}

/** Removes values, so that the layers below hold again. What repeats them through an alias keeps a copy. */
export function remove(given: Source, paths: Steps[]): Source {
  const wanted = paths.reduce<Wanted>(want, new Map());
  const expected = without(given.values, wanted) ?? {};
  function tryRemove(source: Source) {
    const splices = source.roots.flatMap((root) => removals(source, root, wanted, false));
    return firstPassing(source, [splices], (values) => same(values, expected));
  }
  const source = detached(given, paths);
  const result = tryRemove(source) ?? tryRemove(paths.reduce(spelledOut, source));
  if (!result) throw new EditError(paths[0] ?? []);
  return result;
}
