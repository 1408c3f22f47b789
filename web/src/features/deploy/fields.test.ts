import { expect, test } from "vitest";
import { chartValues } from "./defaults";
import { fieldsOf, leavesOf, namesSecret, sizingOf, withKeysOf } from "./fields";

function leaves(defaults: string, schema?: object) {
  return leavesOf(fieldsOf(chartValues([{ valuesYaml: defaults, schemaJson: JSON.stringify(schema) }])));
}

const kinds = (...args: Parameters<typeof leaves>) => Object.fromEntries(leaves(...args).map(({ id, kind }) => [id, kind]));

test("without a schema, the defaults and their comments make the form", () => {
  const defaults =
    '# -- How many\nreplicaCount: 1\nimage:\n  ## @param image.tag The tag\n  tag: "1.10"\n  debug: false\nenv: []\nlabels: {a.b/c: x}\nnamespace: ""\n';
  expect(kinds(defaults)).toEqual({
    replicaCount: "number",
    "image.tag": "text",
    "image.debug": "switch",
    env: "yaml",
    "labels.a\\.b/c": "text",
  });
  expect(leaves(defaults).slice(0, 2)).toMatchObject([{ title: "Replica count", description: "How many" }, { description: "The tag" }]);
});

test("a schema's references are followed, and the defaults fill its gaps", () => {
  const schema = {
    definitions: { size: { enum: ["s", "l"] } },
    properties: { size: { $ref: "#/definitions/size" }, far: { $ref: "other.json" } },
  };
  expect(kinds("far: 1\nextra: x\n", schema)).toEqual({ size: "choice", far: "number", extra: "text" });
});

test("a schema that refers to itself ends", () => {
  const node = { type: "object", properties: { next: { $ref: "#/definitions/node" } } };
  expect(Object.values(kinds("", { definitions: { node }, ...node }))).toEqual(["yaml"]);
});

test("subcharts bring their values, schemas and comments, under their parent's", () => {
  const chart = chartValues([
    { valuesYaml: "a: 1\ndb:\n  # Ours\n  size: 2\n" },
    { mount: ["db", "cache"], valuesYaml: "ttl: 5\n" },
    {
      mount: ["db"],
      valuesYaml: "global:\n  # For all\n  registry: x\n# Theirs\nsize: 1\n# How\nmode: a\n",
      schemaJson: JSON.stringify({ $defs: { mode: { enum: ["a", "b"] } }, properties: { mode: { $ref: "#/$defs/mode" } } }),
    },
  ]);
  expect(chart.values).toEqual({ a: 1, db: { size: 2, mode: "a", cache: { ttl: 5 } }, global: { registry: "x" } });
  expect(leavesOf(fieldsOf(chart)).map(({ id, kind, description }) => `${id} ${kind} ${description}`)).toEqual([
    "a number ",
    "db.mode choice How",
    "db.size number Ours",
    "db.cache.ttl number ",
    "global.registry text For all",
  ]);
});

test("keys that the chart does not list get fields too, unless a free map shows them", () => {
  const fields = fieldsOf(chartValues([{ valuesYaml: "labels: {a: x}\nfree: {}\n" }]));
  const given = { labels: { b: "y" }, free: { c: 1 }, more: { d: 1 }, namespace: "x" };
  expect(leavesOf(withKeysOf(fields, given)).map(({ id, kind }) => `${id} ${kind}`)).toEqual([
    "labels.a text",
    "labels.b text",
    "free yaml",
    "more yaml",
  ]);
});

test("the usual keys for a Secret's name are told from those for its content", () => {
  const names = ["auth.existingSecret", "existingConfigSecret", "tls.secretName", "model.tokenSecret.name", "secretKeyRef.name"];
  const others = ["clientSecret", "existingSecretPasswordKey", "model.tokenSecret.key", "name"];
  expect([...names, ...others].filter((id) => namesSecret({ id }))).toEqual(names);
});

test("a description is the key's own prose, without links or YAML that is commented out", () => {
  const defaults = `## @param a.b Not mine
## @param a Mine
## More
a: 1
# Of another key
# -- Marked, and
# continued
# @default -- none
b: 1
# Plain
# ref: https://example.com
# - name: example
c: 1
`;
  expect(leaves(defaults).map(({ description }) => description)).toEqual(["Mine", "Marked, and continued", "Plain"]);
});

test("the sizing values are those of the main part, and an empty resources gets fields", () => {
  function sizing(text: string) {
    const chart = chartValues([{ valuesYaml: text }]);
    return sizingOf(fieldsOf(chart), chart.values).map(({ id, title }) => `${title}: ${id}`);
  }
  const parts = "metrics: {enabled: false, resources: {}}\nprimary: {replicas: 1, persistence: {size: 8Gi, path: /data}}\n";
  expect(sizing(parts)).toEqual(["Replicas: primary.replicas", "Volume size: primary.persistence.size"]);
  expect(sizing(`${parts}resources: {}`)).toEqual([
    "CPU request: resources.requests.cpu",
    "Memory request: resources.requests.memory",
    "CPU limit: resources.limits.cpu",
    "Memory limit: resources.limits.memory",
    "GPU limit: resources.limits.nvidia\\.com/gpu",
  ]);
});
