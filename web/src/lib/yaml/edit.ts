// Edits of a values file. Each changes the text of one value, or throws an EditError and changes nothing.
import type { DumpOptions } from "js-yaml";
import { isList, valueAt, withValue, type Steps } from "@/lib/tree";
import { EditError, firstPassing, hasOnlyChanged, detached } from "./attempt";
import { columnOf, endOf, entriesIn, entryAt, trailsOf, type Trail } from "./places";
import { pieceOf, print, printInline } from "./print";
import type { Entry, Node } from "./nodes";
import type { Source } from "./source";
import { addingInline, addingLines, insertion, replacing, type Splice } from "./splice";

/** How far the document indents a map. */
export function indentOf({ text, roots }: Source) {
  for (const { entry } of entriesIn(roots)) {
    const nested = entry.node.kind === "map" && !entry.node.flow && !entry.inFlow && typeof entry.key === "string";
    if (nested) return Math.max(2, columnOf(text, entry.node.start) - columnOf(text, entry.start));
  }
  return 2;
}

/** The ways to write a value in an entry's place, the most readable first. Text keeps the quotes that it had. */
function* replacements(source: Source, entry: Entry, value: unknown): Generator<Splice[]> {
  const quote = typeof value === "string" && !value.includes("\n") ? source.text[entry.node.start] : "";
  const style: DumpOptions = { forceQuotes: quote === '"' || quote === "'", quoteStyle: quote === "'" ? "single" : "double" };
  const after = typeof entry.key === "number" ? "dash" : "key";
  if (!entry.inFlow) yield replacing(source, entry, pieceOf(value, after, { ...style, indent: after === "key" ? indentOf(source) : 2 }));
  yield replacing(source, entry, { head: printInline(value, style), lines: [] });
}

/** The ways to add the keys of a map, or the items of a list, to one that the text has. */
function* additions(source: Source, node: Node, index: number, more: object): Generator<Splice[]> {
  const items = isList(more) ? more.map((item) => printInline(item)) : [printInline(more).slice(1, -1)];
  if (node.flow) yield addingInline(source, node, index, items);
  else {
    yield addingLines(source, node, index, print(more, { indent: isList(more) ? 2 : indentOf(source) }).split("\n"));
    yield addingLines(source, node, index, isList(more) ? items.map((item) => `- ${item}`) : items);
  }
}

/** An empty {} or [] gives way to lines, where it can. */
const takesMore = (node: Node, kind: Node["kind"]) => node.kind === kind && node.entries.length > 0;

function* settings(source: Source, trail: Trail, path: Steps, value: unknown): Generator<Splice[]> {
  const [node, entry, rest] = [endOf(trail), trail.entries.at(-1), path.slice(trail.entries.length)];
  const changed = withValue(node.value, rest, value);
  const [step] = rest;
  if (typeof step === "string" && takesMore(node, "map"))
    yield* additions(source, node, node.entries.length, { [step]: valueAt(changed, [step]) });
  if (typeof step === "number" && takesMore(node, "list")) yield* additions(source, node, step, [valueAt(changed, [step])]);
  if (entry) yield* replacements(source, entry, changed);
}

function firstValue({ text, roots }: Source, path: Steps, value: unknown): Splice[] {
  const lines = print(withValue({}, path, value));
  const empty = roots.findLast(({ start, end, entries }) => start < end && entries.length === 0);
  return [
    empty ? { start: empty.start, end: empty.end, insert: lines } : insertion(text.length, `${/[^\n]$/.test(text) ? "\n" : ""}${lines}\n`),
  ];
}

function trySet(source: Source, path: Steps, value: unknown) {
  function* changes() {
    for (const trail of trailsOf(source, path)) yield* settings(source, trail, path, value);
    if (source.roots.every(({ entries }) => entries.length === 0)) yield firstValue(source, path, value);
  }
  return firstPassing(source, changes(), hasOnlyChanged(source, path, value));
}

/** Sets a value. Aliases of it follow, as the file's author meant, unless the change takes their anchor away. */
export function set(source: Source, path: Steps, value: unknown): Source {
  const result = trySet(source, path, value) ?? trySet(detached(source, [path]), path, value);
  if (!result) throw new EditError(path);
  return result;
}

/** Sets items of a list, by their index. The document is read again once, and not once for each. */
export function setItems(source: Source, path: Steps, items: Map<number, unknown>): Source {
  if (items.size === 0) return source;
  const entries = entryAt(source, path)?.node.entries ?? [];
  const splices = entries.flatMap((entry, index) =>
    items.has(index) ? ([...replacements(source, entry, items.get(index))][0] ?? []) : [],
  );
  const list = (valueAt(source.values, path) as unknown[]).map((item, index) => (items.has(index) ? items.get(index) : item));
  const oneByOne = () => [...items].reduce((result, [index, item]) => set(result, [...path, index], item), source);
  return firstPassing(source, [splices], hasOnlyChanged(source, path, list)) ?? oneByOne();
}

/** Adds items to a list, so that the first comes to stand at the index. */
export function insert(source: Source, path: Steps, index: number, items: unknown[]): Source {
  const old = valueAt(source.values, path);
  const list = (isList(old) ? old : []).toSpliced(index, 0, ...items);
  const node = entryAt(source, path)?.node;
  const changes = node && takesMore(node, "list") ? additions(source, node, index, items) : [];
  return firstPassing(source, changes, hasOnlyChanged(source, path, list)) ?? set(source, path, list);
}
