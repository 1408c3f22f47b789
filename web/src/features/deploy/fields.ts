// Derives the form from a chart's schema, and from its defaults wherever the schema is silent.
import { retrieveSchema, type RJSFSchema, type ValidatorType } from "@rjsf/utils";
import { isMap, isNode, type Document } from "yaml";
import { pairAt } from "./document";
import { isTree, pathText, same, valueAt, type Path, type Tree } from "@/lib/tree";

/** "auto" is a number if it looks like one, and text otherwise. "lines" is a list of texts. */
export type Kind = "group" | "switch" | "choice" | "text" | "paragraph" | "auto" | "lines" | "yaml";

export interface Field {
  path: Path;
  /** The path as reports write it. */
  id: string;
  title: string;
  description: string;
  kind: Kind;
  choices: unknown[];
  children: Field[];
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

function parseSchema(json = "{}"): Tree {
  try {
    const schema: unknown = JSON.parse(json);
    return isTree(schema) ? schema : {};
  } catch {
    return {}; // The check reports a broken schema.
  }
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

function kindOf(schema: Tree, value: unknown): Kind {
  if (Array.isArray(schema.enum) && schema.enum.every((choice) => typeof choice !== "object" || choice === null)) return "choice";
  const declared = [schema.type ?? []].flat().filter((type) => type !== "null");
  const only = (type: string) => (declared.length > 0 ? declared.every((one) => one === type) : typeof value === type);
  if (declared.includes("array") && valueAt(schema, ["items", "type"]) === "string") return "lines";
  if (declared.includes("array") || declared.includes("object") || (typeof value === "object" && value !== null)) return "yaml";
  if (only("boolean")) return "switch";
  if (only("string")) return textOf(value).includes("\n") ? "paragraph" : "text";
  return declared.length > 0 || typeof value === "number" ? "auto" : "yaml";
}

const acronyms = /\b(api|cpu|dns|gpu|https?|ip|ldap|rbac|ssl|tls|url)\b/gi;

/** "replicaCount" becomes "Replica count". */
function titleOf(key: string) {
  if (/[./]/.test(key)) return key;
  const words = key
    .replace(/([a-z\d])([A-Z][a-z])/g, (_, a: string, b: string) => `${a} ${b.toLowerCase()}`)
    .replace(/([a-z])([A-Z])/g, "$1 $2");
  return (words.charAt(0).toUpperCase() + words.slice(1)).replace(/[_-]/g, " ").replace(acronyms, (word) => word.toUpperCase());
}

// Markers for other keys, links, and YAML that is commented out.
const notProse = /^(@|- |https?:|Ref:|Example:|[a-z][\w./-]*:( |$))/;

/** The comment above a key in values.yaml, without the markers of documentation generators. */
function commentOn(defaults: Document, path: Path) {
  const pair = pairAt(defaults, path);
  const parent = pairAt(defaults, path.slice(0, -1))?.value;
  const holder = isMap(parent) && parent.items[0] === pair ? parent : pair?.key;
  const comment = (isNode(holder) && holder.commentBefore?.split("\n\n").at(-1)) || "";
  const lines = comment.split("\n").map((line) => line.replace(/^#*\s*/, ""));
  const param = `@param ${path.join(".")} `;
  const own = lines.find((line) => line.startsWith(param))?.slice(param.length);
  const marker = lines.findIndex((line) => line.startsWith("-- "));
  const rest = lines.slice(Math.max(marker, 0)).filter((line) => !notProse.test(line));
  const prose = (own ?? rest.join(" ")).replace(/^-- /, "").replace(/\s+/g, " ").trim();
  return prose.length > 200 ? `${prose.slice(0, 200)}…` : prose;
}

export function fieldsOf(schemaJson: string | undefined, defaults: Document, values: Tree): Field[] {
  const root = parseSchema(schemaJson);
  let made = 0;

  function below(schema: Tree, above: Path): Field[] {
    const given = valueAt(values, above);
    const customary = above.at(-1) === "resources" && same(given, {}) ? podResources : {};
    const properties = isTree(schema.properties) ? schema.properties : customary;
    if (above.length >= maxDepth || made > maxFields || (given !== undefined && given !== null && !isTree(given))) return [];
    const keys = new Set([...Object.keys(properties), ...Object.keys(given ?? {})]);
    if (above.length === 0) keys.delete("namespace"); // Berth sets it.
    made += keys.size;
    return [...keys].map((key) => field(resolve(valueAt(properties, [key]), root), [...above, key]));
  }

  function field(schema: Tree, path: Path): Field {
    const children = below(schema, path);
    return {
      path,
      id: pathText(path),
      title: textOf(schema.title) || titleOf(path.at(-1) ?? ""),
      description: textOf(schema.description) || commentOn(defaults, path),
      kind: children.length > 0 ? "group" : kindOf(schema, valueAt(values, path)),
      choices: Array.isArray(schema.enum) ? schema.enum : [],
      children,
    };
  }

  return below(resolve(root, root), []);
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

/** What typed text means in an "auto" field. Digits that a number would lose, as in 1.10 or 007, stay text. */
export function autoValue(text: string): unknown {
  if (Number.isFinite(Number(text)) && String(Number(text)) === text) return Number(text);
  if (/^-?[1-9]\d*$/.test(text)) return BigInt(text);
  return text === "true" || text === "false" ? text === "true" : text;
}

/** Whether charts usually mean the name of a Secret by such a key. It only brings suggestions, so a wrong guess does no harm. */
export const namesSecret = ({ id }: Pick<Field, "id">) => /(existing\w*secret|secret(ref|keyref)?\.?name)$/i.test(id);
