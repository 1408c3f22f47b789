// Derives the form from a chart's schema, and from its defaults wherever the schema is silent.
import { retrieveSchema, type RJSFSchema, type ValidatorType } from "@rjsf/utils";
import { isList, isTree, pathText, same, valueAt, Verbatim, type Path, type Tree } from "@/lib/tree";
import type { ChartValues } from "./defaults";
import { commentOn, titleOf } from "./labels";

/** "auto" is a number or text, by its looks. "lines" is a list of texts. "any" is text or YAML, where the chart gives no hint. */
export type Kind = "group" | "switch" | "choice" | "text" | "number" | "auto" | "lines" | "yaml" | "any";

export interface Field {
  path: Path;
  /** The path as reports write it. */
  id: string;
  title: string;
  description: string;
  kind: Kind;
  choices: unknown[];
  children: Field[];
  /** The chart does not list it, so it has a field only while it is set. */
  unlisted?: boolean;
}

// The usual validator compiles schemas with eval, which the page's policy forbids. The server's check validates.
const noValidator: ValidatorType = {
  isValid: () => false,
  rawValidation: () => ({}),
  validateFormData: () => ({ errors: [], errorSchema: {} }),
};

// A schema may refer to itself. Past these bounds a map is one YAML field.
const maxDepth = 6;
const maxFields = 20_000;

const quantity = (description: string) => ({ type: ["string", "number"], description });
const sizes = { cpu: quantity("Such as 2 or 500m."), memory: quantity("Such as 4Gi.") };

// By the custom of "helm create", an empty "resources" goes into a container as it is.
const podResources = {
  requests: { description: "What is reserved.", properties: sizes },
  limits: {
    description: "The most that may be used.",
    properties: { ...sizes, "nvidia.com/gpu": { ...quantity("Cards for each pod."), title: "GPU" } },
  },
};

/** A part of a schema, with the whole that its references lead into. */
interface Described {
  schema: Tree;
  root: Tree;
}

function resolve(schema: unknown, root: Tree): Tree {
  if (!isTree(schema)) return {};
  if (!schema.$ref && !schema.allOf) return schema;
  try {
    return retrieveSchema(noValidator, schema as RJSFSchema, root as RJSFSchema);
  } catch {
    return {}; // It refers to a file or an address, which is never followed.
  }
}

const textOf = (value: unknown) => (typeof value === "string" ? value : "");

function kindOf(key: string, schema: Tree, value: unknown): Kind {
  if (Array.isArray(schema.enum) && schema.enum.every((choice) => typeof choice !== "object" || choice === null)) return "choice";
  const declared = [schema.type ?? []].flat().filter((type) => type !== "null");
  const only = (type: string) => (declared.length > 0 ? declared.every((one) => one === type) : typeof value === type);
  if (declared.includes("array") && valueAt(schema, ["items", "type"]) === "string") return "lines";
  if (declared.includes("array") || declared.includes("object") || isTree(value) || isList(value)) return "yaml";
  if (only("boolean")) return "switch";
  if (only("string")) return "text";
  if (declared.length > 0) return declared.includes("string") ? "auto" : "number";
  if (typeof value !== "number" && !(value instanceof Verbatim)) return "any";
  return /(tag|version)$/i.test(key) ? "auto" : "number"; // As a number, version 1.10 would be 1.1.
}

/** The chart's own form. Neither a preset nor the user's values change its shape. */
export function fieldsOf({ charts, values }: ChartValues): Field[] {
  let made = 0;

  const mountedAt = (path: Path): Described[] =>
    charts.filter(({ mount }) => same(mount, path)).map(({ schema: root }) => ({ schema: resolve(root, root), root }));

  function below(schemas: Described[], above: Path): Field[] {
    const given = valueAt(values, above);
    if (above.length >= maxDepth || made > maxFields || (given !== undefined && given !== null && !isTree(given))) return [];
    const declared = schemas.filter(({ schema }) => isTree(schema.properties));
    const isCustomary = declared.length === 0 && above.at(-1) === "resources" && same(given, {});
    const parents = isCustomary ? [{ schema: { properties: podResources }, root: {} }] : declared;
    const keys = new Set([...parents.flatMap(({ schema }) => Object.keys(schema.properties as Tree)), ...Object.keys(given ?? {})]);
    if (above.length === 0)
      keys.delete("namespace"); // Berth sets it.
    else if (charts.some(({ mount }) => same(mount, above))) keys.delete("global"); // It is set at the top, for all charts.
    made += keys.size;
    return [...keys].map((key) => {
      const own = parents.map(({ schema, root }) => ({ schema: resolve(valueAt(schema, ["properties", key]), root), root }));
      return field([...own, ...mountedAt([...above, key])], [...above, key]);
    });
  }

  function field(schemas: Described[], path: Path): Field {
    const children = below(schemas, path);
    // A parent's word on a subchart's value comes first.
    const schema = schemas.reduceRight<Tree>((all, one) => ({ ...all, ...one.schema }), {});
    return {
      path,
      id: pathText(path),
      // Only a few fields are ever on screen, so their words are made when they are asked for.
      get title() {
        return textOf(schema.title) || titleOf(path.at(-1) ?? "");
      },
      get description() {
        return textOf(schema.description) || commentOn(charts, path);
      },
      kind: children.length > 0 ? "group" : kindOf(path.at(-1) ?? "", schema, valueAt(values, path)),
      choices: Array.isArray(schema.enum) ? schema.enum : [],
      children,
    };
  }

  return below(mountedAt([]), []);
}

/** The fields, and one for each key that the preset or the user sets and the chart does not list. */
export function withKeysOf(fields: Field[], given: unknown, above: Path = []): Field[] {
  if (!isTree(given)) return fields;
  const listed = new Set([...fields.map(({ path }) => path.at(-1)), ...(above.length === 0 ? ["namespace"] : [])]);
  const more = Object.entries(given).filter(([key]) => !listed.has(key));
  const known = fields.map((field) => {
    const children = field.kind === "group" ? withKeysOf(field.children, valueAt(given, field.path.slice(-1)), field.path) : field.children;
    return children === field.children ? field : { ...field, children };
  });
  if (more.length === 0 && known.every((field, index) => field === fields[index])) return fields;
  return known.concat(
    more.map(([key, value]) => {
      const [path, kind] = [[...above, key], typeof value === "boolean" ? "auto" : kindOf(key, {}, value)];
      return { path, id: pathText(path), title: key, description: "", kind, choices: [], children: [], unlisted: true };
    }),
  );
}

export const leavesOf = (fields: Field[]): Field[] =>
  fields.flatMap((field) => (field.kind === "group" ? leavesOf(field.children) : [field]));

/** The few values of a long form that size a release: the top level's, or else those of the first part that is switched on. */
export function sizingOf(fields: Field[], values: Tree): Field[] {
  const sizing = ({ path }: Field) =>
    /^(replicas|replicaCount|resources|persistence)$/.test(path.at(-1) ?? "") && valueAt(values, path) !== undefined;
  const parts = fields.filter(({ path }) => valueAt(values, [...path, "enabled"]) !== false).map(({ children }) => children);
  const main = [fields, ...parts].find((level) => level.some((field) => field.kind === "group" && sizing(field))) ?? [];
  return leavesOf(main.filter(sizing))
    .filter(({ id, path }) => !path.includes("persistence") || /\bpersistence\.(enabled|size)$/.test(id))
    .map(standAlone);
}

/** Titles a sizing value for use outside its group. */
function standAlone(field: Field): Field {
  const { title, path } = field;
  const titles: Partial<Record<string, string>> = {
    requests: `${title} request`,
    limits: `${title} limit`,
    persistence: `Volume ${path.at(-1) ?? ""}`,
  };
  return { ...field, title: titles[path.at(-2) ?? ""] ?? title };
}

/** Whether charts usually mean the name of a Secret by such a key. It only brings suggestions, so a wrong guess does no harm. */
export const namesSecret = ({ id }: Pick<Field, "id">) => /(existing\w*secret|secret(ref|keyref)?\.?name)$/i.test(id);
