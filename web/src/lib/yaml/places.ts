// Finds a value's place in a source, and the lines and anchors around it.
import type { Steps } from "@/lib/tree";
import { pairsOf, type Entry, type Node, type Range } from "./nodes";
import type { Source } from "./source";

/** How far a path can be followed in the text of one document: not into aliases, or what a << brings. */
export interface Trail {
  root: Node;
  entries: Entry[];
}

export const endOf = ({ root, entries }: Trail) => entries.at(-1)?.node ?? root;

// Helm takes a map's entries in order, so the last that sets a key counts.
function entryOf(node: Node, step: string | number) {
  const entry = node.entries.findLast((entry) => (entry.merges ? pairsOf(entry).some(([key]) => key === step) : entry.key === step));
  return entry?.merges ? undefined : entry;
}

/** One for each document that is a map: the longest first, and of equally long ones the last. */
export function trailsOf({ roots }: Source, path: Steps): Trail[] {
  const trails = roots.filter(({ kind }) => kind === "map").map((root): Trail => ({ root, entries: [] }));
  for (const trail of trails) {
    for (const step of path) {
      const entry = entryOf(endOf(trail), step);
      if (!entry) break;
      trail.entries.push(entry);
    }
  }
  return trails.toReversed().sort((a, b) => b.entries.length - a.entries.length);
}

/** The entry that the text has at the path. */
export const entryAt = (source: Source, path: Steps) => trailsOf(source, path)[0]?.entries[path.length - 1];

/** Every entry, with its path, in the order of the text. */
export function* entriesIn(nodes: Node[], above: Steps = []): Generator<{ path: Steps; entry: Entry }> {
  for (const entry of nodes.flatMap(({ entries }) => entries)) {
    const path = entry.merges ? above : [...above, entry.key];
    yield { path, entry };
    yield* entriesIn([entry.node], path);
  }
}

export const holds = ({ start, end }: Range, offset: number) => start <= offset && offset < end;

/** The aliases that a change at the path would show through. */
export function aliasesOf(source: Source, path: Steps): Node[] {
  if (source.aliases.length === 0) return [];
  const trails = trailsOf(source, path);
  const around = new Set(trails.flatMap(({ entries }) => entries.map(({ node }) => node)));
  const changed = trails.flatMap(({ entries }) => entries[path.length - 1] ?? []).map(({ start, node }) => ({ start, end: node.end }));
  const isInside = (offset = -1) => changed.some((range) => holds(range, offset));
  return source.aliases.filter(({ target, start }) => target && (around.has(target) || isInside(target.anchor)) && !isInside(start));
}

export const lineStart = (text: string, at: number) => text.lastIndexOf("\n", at - 1) + 1 || Number(text.startsWith("\ufeff"));

/** Before the line's \n or \r\n. */
export function lineEnd(text: string, at: number) {
  const rest = /[^\r\n]*/y;
  rest.lastIndex = at;
  return rest.test(text) ? rest.lastIndex : text.length;
}

export const columnOf = (text: string, at: number) => at - lineStart(text, at);

export const startsLine = (text: string, at: number) => text.slice(lineStart(text, at), at).trim() === "";

/** Whether the value begins on a later line than its key. */
export const standsBelow = (text: string, { open, node }: Entry) => node.start > lineEnd(text, open);

/** The end of the entry's last line, or of the comments after it that are indented further than it is. */
export function lastLineEnd(text: string, { start, node }: Entry) {
  const deeper = new RegExp(`(\\r?\\n {${columnOf(text, start) + 1},}#[^\\r\\n]*)*`, "y");
  deeper.lastIndex = lineEnd(text, node.end);
  deeper.test(text);
  return deeper.lastIndex;
}

/** The comment lines that stand directly above an entry, without their first #. */
export function commentAbove(text: string, { previousEnd, start }: Entry): string[] {
  const gap = text.slice(previousEnd, start).split(/\r?\n/);
  const lines = gap.slice(previousEnd > 0 ? 1 : 0, -1).map((line) => line.trim());
  return lines.slice(lines.findLastIndex((line) => !line.startsWith("#")) + 1).map((line) => line.slice(1));
}
