import { expect, test } from "vitest";
import { parse, readValues } from "./document";
import { autoValue, fieldsOf, leavesOf, namesSecret, sizingOf } from "./fields";

function leaves(defaults: string, schema?: object) {
  return leavesOf(fieldsOf(JSON.stringify(schema), parse(defaults), readValues(defaults).values));
}

const kinds = (...args: Parameters<typeof leaves>) => Object.fromEntries(leaves(...args).map(({ id, kind }) => [id, kind]));

test("without a schema, the defaults and their comments make the form", () => {
  const defaults =
    '# -- How many\nreplicaCount: 1\nimage:\n  ## @param image.tag The tag\n  tag: "1.10"\n  debug: false\nenv: []\nlabels: {a.b/c: x}\nnamespace: ""\n';
  expect(kinds(defaults)).toEqual({
    replicaCount: "auto",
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
  expect(kinds("far: 1\nextra: x\n", schema)).toEqual({ size: "choice", far: "auto", extra: "text" });
});

test("a schema that refers to itself ends", () => {
  const node = { type: "object", properties: { next: { $ref: "#/definitions/node" } } };
  expect(Object.values(kinds("", { definitions: { node }, ...node }))).toEqual(["yaml"]);
});

test.each([
  ["8", 8],
  ["0.5", 0.5],
  ["500m", "500m"],
  ["1.10", "1.10"],
  ["007", "007"],
  ["12345678901234567890", 12345678901234567890n],
])("%s is typed as %s", (text, want) => {
  expect(autoValue(text)).toBe(want);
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
    const { values } = readValues(text);
    return sizingOf(fieldsOf(undefined, parse(text), values), values).map(({ id, title }) => `${title}: ${id}`);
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
