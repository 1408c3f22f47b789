// The changes of text by which an entry is replaced, added or dropped. No comment goes with them.
import { columnOf, holds, lastLineEnd, lineEnd, lineStart, standsBelow, startsLine } from "./places";
import type { Piece } from "./print";
import type { Entry, Node, Range } from "./nodes";
import type { Source } from "./source";

export interface Splice extends Range {
  insert: string;
}

export const insertion = (at: number, insert: string): Splice => ({ start: at, end: at, insert });

/** New lines get the line ends that the text has. */
export function applySplices(text: string, splices: Splice[]) {
  const newline = /\r?\n/.exec(text)?.[0] ?? "\n";
  let [result, at] = ["", 0];
  for (const { start, end, insert } of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(at, start) + insert.replaceAll("\n", newline);
    at = Math.max(at, end);
  }
  return result + text.slice(at);
}

/** Lines to add after the end of a line. */
export const linesAt = (column: number, lines: string[]) => lines.map((line) => (line ? `\n${" ".repeat(column)}${line}` : "\n")).join("");

/** The splices, and one that puts the comments which they would delete above the entry. */
function sparingComments({ text, comments }: Source, entry: Entry, splices: Splice[]): Splice[] {
  const lost = comments.filter(({ start }) => splices.some((splice) => holds(splice, start)));
  const at = lineStart(text, entry.start);
  const margin = /^ */.exec(text.slice(at, entry.start))?.[0] ?? "";
  return [insertion(at, lost.map(({ start, end }) => `${margin}${text.slice(start, end)}\n`).join("")), ...splices];
}

export function replacing(source: Source, entry: Entry, { head, lines }: Piece): Splice[] {
  const { text } = source;
  const { open, node } = entry;
  const isBlock = node.headerEnd !== undefined || (node.entries.length > 0 && !node.flow && !entry.inFlow);
  if (lines.length === 0 && !isBlock) {
    const lead = node.start < node.end ? "" : entry.inFlow && text[open - 1] !== ":" && node.anchor === undefined ? ": " : " ";
    return sparingComments(source, entry, [{ start: node.start, end: node.end, insert: lead + head }]);
  }
  const headEnd = standsBelow(text, entry) ? open : (node.headerEnd ?? node.end);
  return sparingComments(source, entry, [
    { start: open, end: headEnd, insert: head && ` ${head}` },
    { start: lineEnd(text, headEnd), end: lineEnd(text, node.end), insert: linesAt(columnOf(text, entry.start), lines) },
  ]);
}

/** Adds lines to a map or a list without brackets, so that they come to stand at the index. */
export function addingLines({ text }: Source, { entries, start }: Node, index: number, lines: string[]): Splice[] {
  const column = columnOf(text, entries[0]?.start ?? start);
  const previous = entries[index - 1];
  if (previous) return [insertion(lastLineEnd(text, previous), linesAt(column, lines))];
  if (startsLine(text, start)) return [insertion(lineEnd(text, entries[0]?.previousEnd ?? 0), linesAt(column, lines))];
  return [insertion(start, `${linesAt(column, lines).trimStart()}\n${" ".repeat(column)}`)];
}

/** Adds entries between brackets: on lines of their own, if their neighbours stand so. */
export function addingInline({ text }: Source, { entries, start, end }: Node, index: number, items: string[]): Splice[] {
  const [previous, next] = [entries[index - 1], entries[index]];
  const neighbour = previous ?? next;
  if (!neighbour) return [insertion(start + 1, items.join(", "))];
  const gap = startsLine(text, neighbour.start) ? `\n${text.slice(lineStart(text, neighbour.start), neighbour.start)}` : " ";
  const joined = items.join(`,${gap}`);
  if (!previous) return [insertion(neighbour.start, `${joined},${gap}`)];
  const after = lineEnd(text, previous.comma ?? previous.node.end);
  if (gap === " " || after > (next?.start ?? end - 1)) return [insertion(previous.node.end, `, ${joined}`)];
  return previous.comma ? [insertion(after, `${gap}${joined},`)] : [insertion(previous.node.end, ","), insertion(after, gap + joined)];
}

/** Drops some of a map's or a list's entries. */
export function dropping(source: Source, parent: Node, dropped: Set<Entry>): Splice[] {
  const { text } = source;
  const lastKept = parent.entries.findLast((entry) => !dropped.has(entry));
  const strayComma = parent.entries.at(-1)?.comma === undefined ? lastKept?.comma : undefined;
  const splices = [...dropped].flatMap((entry) => {
    const after = entry.comma === undefined ? entry.node.end : entry.comma + 1;
    const end = after + text.slice(after, lineEnd(text, after)).search(/\S|$/);
    const alone = startsLine(text, entry.start) && end === lineEnd(text, end);
    const lines = { start: lineStart(text, entry.start), end: text.indexOf("\n", end) + 1 || text.length };
    return sparingComments(source, entry, [{ ...(alone ? lines : { start: entry.start, end }), insert: "" }]);
  });
  if (strayComma === undefined) return splices;
  const space = /^, [^\s#]/.test(text.slice(strayComma, strayComma + 3));
  return [...splices, { start: strayComma, end: strayComma + (space ? 2 : 1), insert: "" }];
}
