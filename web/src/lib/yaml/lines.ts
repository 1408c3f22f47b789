// A list of texts, edited as lines.
import { diffArrays } from "diff";
import { isList, valueAt, type Steps } from "@/lib/tree";
import { insert, set } from "./edit";
import { remove } from "./remove";
import type { Source } from "./source";

/** Makes the list hold these texts. Items whose line is unchanged keep their text, and a changed one keeps its comment. */
export function setLines(source: Source, path: Steps, lines: string[]): Source {
  const old = valueAt(source.values, path);
  if (!isList(old)) return set(source, path, lines);
  let [result, index, surplus] = [source, 0, 0];
  for (const { added, removed, value } of [...diffArrays(old.map(String), lines), { added: false, removed: false, value: [] }]) {
    if (removed) surplus = value.length;
    else if (added) {
      const [changed, more] = [value.slice(0, surplus), value.slice(surplus)];
      for (const line of changed) result = set(result, [...path, index++], line);
      if (more.length > 0) result = insert(result, path, index, more);
      [index, surplus] = [index + more.length, surplus - changed.length];
    } else {
      if (surplus > 0)
        result = remove(
          result,
          Array.from({ length: surplus }, (_, n) => [...path, index + n]),
        );
      [index, surplus] = [index + value.length, 0];
    }
  }
  return result;
}
