// No edit is trusted. Each is read again, and counts only if the values are then what they should be.
import { pathText, same, valueAt, withValue, type Steps, type Tree } from "@/lib/tree";
import { aliasesOf } from "./places";
import { printInline } from "./print";
import { readValues, type Source } from "./source";
import { applySplices, type Splice } from "./splice";

export class EditError extends Error {
  constructor(path: Steps) {
    super(`${pathText(path)} cannot be changed here without changing other values; change it in the YAML`);
  }
}

/** The source after the first of these changes that passes the test. */
export function firstPassing({ text }: Source, changes: Iterable<Splice[]>, passes: (values: Tree) => boolean): Source | undefined {
  for (const splices of changes) {
    const { source, error } = readValues(applySplices(text, splices));
    if (!error && passes(source.values)) return source;
  }
  return undefined;
}

/** The test for a change of one value. Where aliases repeat that value, they change with it. */
export function hasOnlyChanged(before: Source, path: Steps, value: unknown) {
  const repeated = aliasesOf(before, path).length > 0;
  return (values: Tree) => (repeated ? same(valueAt(values, path), value) : same(values, withValue(before.values, path, value)));
}

/** Puts copies in the place of the aliases that repeat these values, so that the values can change or go alone. */
export function detached(source: Source, paths: Steps[]): Source {
  const aliases = [...new Set(paths.flatMap((path) => aliasesOf(source, path)))];
  if (aliases.length === 0) return source;
  const copies = aliases.map(({ start, end, value }) => ({ start, end, insert: printInline(value) }));
  const result = firstPassing(source, [copies], (values) => same(values, source.values));
  if (!result) throw new EditError(paths[0] ?? []);
  return result;
}
