// One value's own text, with its comments, as a field shows it and as a person has typed it.
import { isTree, merge, same, valueAt, type Path } from "@/lib/tree";
import { EditError, firstPassing, hasOnlyChanged, detached } from "./attempt";
import { indentOf, set } from "./edit";
import { YamlError } from "./events";
import { columnOf, entryAt, lastLineEnd, lineEnd, standsBelow } from "./places";
import { print } from "./print";
import type { Entry } from "./nodes";
import { parse, type Source } from "./source";
import { linesAt, type Splice } from "./splice";

/** What the path would hold if its entry had this value. A map adds to what earlier documents have there. */
function withEarlier({ roots }: Source, path: Path, entry: Entry, value: unknown): unknown {
  const earlier = roots.filter(({ end }) => end < entry.start).map((root) => root.value);
  const below = valueAt(earlier.filter(isTree).reduce(merge, {}), path);
  return isTree(below) && isTree(value) ? merge(below, value) : value;
}

/** The last entry at the path, unless an alias or a later document decides the value. */
export function decidingEntry(source: Source, path: Path) {
  const entry = entryAt(source, path);
  return entry && same(withEarlier(source, path, entry, entry.node.value), valueAt(source.values, path)) ? entry : undefined;
}

/** Where the value's text lies, and the column that its lines count from. */
function regionOf({ text }: Source, entry: Entry) {
  const { open, node } = entry;
  if (entry.inFlow) return { start: open, end: node.end, column: 0 };
  const end = lastLineEnd(text, entry);
  if (standsBelow(text, entry)) return { start: lineEnd(text, open), end, column: columnOf(text, node.start) };
  return { start: open, end, column: columnOf(text, entry.start) };
}

export function excerpt(source: Source, path: Path): string {
  const [entry, value] = [decidingEntry(source, path), valueAt(source.values, path)];
  if (!entry) return value === undefined ? "" : print(value);
  const { start, end, column } = regionOf(source, entry);
  const lines = source.text.slice(start, end).split(/\r?\n/);
  return lines
    .map((line, index) => line.replace(index === 0 ? /^\s*/ : new RegExp(`^ {0,${column}}`), ""))
    .join("\n")
    .replace(/^\n/, "");
}

/** What typed text stands for. It may use the document's anchors. */
export function readExcerpt(source: Source, typed: string): unknown {
  const [root, second] = parse(`${typed}\n`, source.anchors).roots;
  if (second) throw new YamlError(typed, second.start, "a value cannot hold several documents");
  return root?.value;
}

/** The places for typed lines: after the colon, or below it. The one that the old text had comes first. */
function placements(source: Source, entry: Entry, typed: string): Splice[][] {
  const [head = "", ...rest] = typed.split("\n");
  const { start, end, column } = regionOf(source, entry);
  const keyColumn = columnOf(source.text, entry.start);
  const beside = [{ start, end, insert: ` ${head}${linesAt(entry.inFlow ? 0 : keyColumn, rest)}` }];
  const under = (column: number) => [{ start, end, insert: linesAt(column, [head, ...rest]) }];
  const indented = under(keyColumn + indentOf(source));
  return standsBelow(source.text, entry) && !entry.inFlow ? [under(column), indented] : [beside, indented];
}

/** Puts typed text in a value's place as it is. It throws a YamlError if the text does not parse. */
export function writeExcerpt(source: Source, path: Path, typed: string): Source {
  const value = readExcerpt(source, typed) ?? null;
  function tryWrite(base: Source) {
    const entry = decidingEntry(base, path);
    if (!entry) return undefined;
    const changes = [typed.replace(/\n+$/, ""), typed].flatMap((text) => placements(base, entry, text));
    return firstPassing(base, changes, hasOnlyChanged(base, path, withEarlier(base, path, entry, value)));
  }
  const ready = decidingEntry(source, path) ? source : set(source, path, null);
  const written = tryWrite(ready) ?? tryWrite(detached(ready, [path]));
  if (written) return written;
  // Between brackets there is no room for lines. The value alone goes there, unless more than that was typed.
  if (/(^|\s)[#&]/.test(typed)) throw new EditError(path);
  return set(ready, path, value);
}
