// Trees of Helm values, and paths into them.

export type Tree = Record<string, unknown>;
export type Path = string[];

/** A path that may lead into lists. */
export type Steps = readonly (string | number)[];

/** A scalar that YAML's dialects read differently, such as 007, 1e3 or 1_000. It is kept as spelled, and the server decides what it means. */
export class Verbatim {
  constructor(readonly text: string) {}

  toString() {
    return this.text;
  }
}

export const isList = (value: unknown): value is unknown[] => Array.isArray(value);

export const isTree = (value: unknown): value is Tree =>
  typeof value === "object" && value !== null && !isList(value) && !(value instanceof Verbatim);

export function valueAt(tree: unknown, path: Steps): unknown {
  return path.reduce((node, step) => {
    if (typeof step === "number") return isList(node) ? node[step] : undefined;
    return isTree(node) && Object.hasOwn(node, step) ? node[step] : undefined;
  }, tree);
}

/** A copy that has the value at the path, or lacks the path if the value is undefined. */
export function withValue(tree: unknown, [step, ...rest]: Steps, value: unknown): unknown {
  if (step === undefined) return value;
  const child = withValue(valueAt(tree, [step]), rest, value);
  if (typeof step === "number") return (isList(tree) ? tree : []).toSpliced(step, 1, ...(child === undefined ? [] : [child]));
  return Object.fromEntries(Object.entries({ ...(isTree(tree) && tree), [step]: child }).filter(([, kept]) => kept !== undefined));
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
  if (typeof a !== "object" || typeof b !== "object" || !a || !b || a === b) return a === b;
  const entries = Object.entries(a);
  const alike = isList(a) === isList(b) && isTree(a) === isTree(b) && entries.length === Object.keys(b).length;
  return alike && entries.every(([key, value]) => same(value, (b as Tree)[key]));
}

/** A path as for --set, which is how reports write it. */
export const pathText = (path: Steps) =>
  path.map((step, depth) => (typeof step === "number" ? `[${step}]` : (depth ? "." : "") + step.replace(/[\\.[,=]/g, "\\$&"))).join("");

/** Whether a report's path is the other one, or lies below it. */
export const isWithin = (path: string, outer: string) => path === outer || path.startsWith(`${outer}.`) || path.startsWith(`${outer}[`);
