// A list of texts, edited as lines.
import { diffArrays } from "diff";
import { isList, valueAt, type Steps } from "@/lib/tree";
import { insert, set, setItems } from "./edit";
import { remove } from "./remove";
import type { Source } from "./source";

/** A run of items that lines take the place of. */
interface Hunk {
  index: number;
  removed: number;
  added: string[];
}

function hunksOf(old: string[], lines: string[]): Hunk[] {
  const hunks: Hunk[] = [];
  let hunk: Hunk = { index: 0, removed: 0, added: [] };
  for (const { added, removed, value } of diffArrays(old, lines)) {
    if (added) hunk.added = value;
    else if (removed) hunk.removed = value.length;
    else {
      hunks.push(hunk);
      hunk = { index: hunk.index + hunk.removed + value.length, removed: 0, added: [] };
    }
  }
  return [...hunks, hunk];
}

/** Makes the list hold these texts. Items whose line is unchanged keep their text, and a changed one keeps its comment. */
export function setLines(source: Source, path: Steps, lines: string[]): Source {
  const old = valueAt(source.values, path);
  if (!isList(old)) return set(source, path, lines);
  const hunks = hunksOf(old.map(String), lines);
  const changed = hunks.flatMap(({ index, removed, added }) => added.slice(0, removed).map((line, n) => [index + n, line] as const));
  // From the end, so that the earlier indexes hold.
  return hunks.reduceRight(
    (result, { index, removed, added }) => {
      if (added.length > removed) return insert(result, path, index + removed, added.slice(removed));
      const surplus = Array.from({ length: removed - added.length }, (_, n) => [...path, index + added.length + n]);
      return surplus.length > 0 ? remove(result, surplus) : result;
    },
    setItems(source, path, new Map(changed)),
  );
}
