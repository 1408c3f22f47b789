// Trees of Helm values, and paths into them.

export type Tree = Record<string, unknown>;
export type Path = string[];

export const isTree = (value: unknown): value is Tree => typeof value === "object" && value !== null && !Array.isArray(value);

export function valueAt(tree: unknown, path: Path): unknown {
  return path.reduce((node, key) => (isTree(node) && Object.hasOwn(node, key) ? node[key] : undefined), tree);
}

/** Lays one layer over another as Helm does: maps merge, and anything else replaces. */
export function merge(lower: Tree, upper: Tree): Tree {
  const merged = Object.entries(upper).map(([key, value]): [string, unknown] => {
    const below = valueAt(lower, [key]);
    return [key, isTree(value) && isTree(below) ? merge(below, value) : value];
  });
  return { ...lower, ...Object.fromEntries(merged) };
}

/** What a layer sets: its scalars, its lists whole, and its empty maps. */
export function settings(tree: Tree, above: Path = []): { path: Path; value: unknown }[] {
  return Object.entries(tree).flatMap(([key, value]) => {
    const path = [...above, key];
    return isTree(value) && Object.keys(value).length > 0 ? settings(value, path) : [{ path, value }];
  });
}

/** What a fix shows in place of a secret in a list that it has to repeat. */
const placeholder = "(as in your values)";

/** Puts in the place of each placeholder what the earlier values have there. */
export function fillPlaceholders(value: unknown, earlier: unknown): unknown {
  if (Array.isArray(value)) return value.map((item, index) => fillPlaceholders(item, Array.isArray(earlier) ? earlier[index] : undefined));
  if (isTree(value))
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, fillPlaceholders(child, valueAt(earlier, [key]))]));
  return value === placeholder ? (earlier ?? value) : value;
}

export function same(a: unknown, b: unknown): boolean {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return a === b;
  const entries = Object.entries(a);
  const alike = Array.isArray(a) === Array.isArray(b) && entries.length === Object.keys(b).length;
  return alike && entries.every(([key, value]) => same(value, (b as Tree)[key]));
}

/** A path as for --set, which is how reports write it. */
export const pathText = (path: Path) => path.map((key) => key.replace(/[\\.[,=]/g, "\\$&")).join(".");

/** Whether a report's path is the other one, or lies below it. */
export const isWithin = (path: string, outer: string) => path === outer || path.startsWith(`${outer}.`) || path.startsWith(`${outer}[`);
