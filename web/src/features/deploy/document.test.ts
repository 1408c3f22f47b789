import { expect, test } from "vitest";
import { edit, excerpt, parse, readValues, valuesFromJson } from "./document";

const below = { replicas: 1, resources: { cpu: 8, memory: "16Gi" }, args: [] };

test.each<[string, string, string, unknown, string]>([
  ["a first value", "", "resources.cpu", 2, "resources:\n  cpu: 2\n"],
  ["below comments alone", "# mine\n", "replicas", 2, "# mine\n\nreplicas: 2\n"],
  ["into an empty map", "resources: {}\n", "resources.cpu", 2, "resources:\n  cpu: 2\n"],
  ["into a key with no value", "resources:\n", "resources.cpu", 2, "resources:\n  cpu: 2\n"],
  ["keeps comments", "# a\nresources:\n  # b\n  cpu: 4 # c\n", "resources.cpu", 2, "# a\nresources:\n  # b\n  cpu: 2 # c\n"],
  [
    "keeps spellings",
    "a: yes\nb: 1.10\nc: 0755\nd: 12345678901234567890\ne: 12:30\n",
    "f",
    1,
    "a: yes\nb: 1.10\nc: 0755\nd: 12345678901234567890\ne: 12:30\nf: 1\n",
  ],
  ["quotes what Helm would misread", "", "a", "on", 'a: "on"\n'],
  ["the default again leaves nothing", "resources:\n  cpu: 4\n", "resources.cpu", 8, ""],
  ["unless a comment explains it", "replicas: 2 # why\n", "replicas", 1, "replicas: 1 # why\n"],
  ["a reset hands comments on", "resources:\n  cpu: 4 # why\nreplicas: 2\n", "resources.cpu", undefined, "# why\nreplicas: 2\n"],
  ["even if nothing follows", "# why\nreplicas: 2\n", "replicas", undefined, "# why\n"],
  ["null removes a default", "", "resources.memory", null, "resources:\n  memory: null\n"],
  ["the last of two keys counts", "replicas: 2\nreplicas: 3\n", "replicas", 4, "replicas: 2\nreplicas: 4\n"],
  ["the default over two keys", "replicas: 2\nreplicas: 3\n", "replicas", 1, "replicas: 1\n"],
  ["an alias is copied", "a: &x\n  p: 1\nb: *x\n", "b.q", 2, "a: &x\n  p: 1\nb:\n  p: 1\n  q: 2\n"],
  ["an anchor's other uses stay", "a: &x 1\nb: *x\n", "a", 2, "a: 2\nb: 1\n"],
  [
    "the default over a merge key",
    "x: &x\n  cpu: 2\nresources:\n  <<: *x\n",
    "resources.cpu",
    8,
    "x: &x\n  cpu: 2\nresources:\n  <<: *x\n  cpu: 8\n",
  ],
])("edit: %s", (_, text, path, value, want) => {
  expect(edit(text, below, [{ path: path.split("."), value }])).toBe(want);
});

test("values are read as Helm reads them", () => {
  expect(readValues("a: yes\nb: 2026-01-01\nc: 12:30\nd: 3\n")).toEqual({ values: { a: true, b: "2026-01-01", c: "12:30", d: 3 } });
  expect(readValues("# nothing\n")).toEqual({ values: {} });
});

test.each(["a: [", "- a", "a: *missing", "a: 1\n---\nb: 2", "a: &a\n  b: *a\n"])("%j gives the form an error", (text) => {
  expect(readValues(text).error).toBeTruthy();
});

test("an excerpt keeps its comments, and goes back unchanged", () => {
  const text = "args:\n  - a # why\n";
  const part = excerpt(parse(text), ["args"], ["a"]);
  expect(part).toBe("- a # why");
  expect(edit(text, below, [{ path: ["args"], value: parse(part).contents }])).toBe(text);
});

test("stored numbers keep their digits", () => {
  expect(valuesFromJson('{"values":{"id":12345678901234567890,"tag":"no","n":[0.5]}}')).toBe(
    'id: 12345678901234567890\ntag: "no"\n"n":\n  - 0.5\n',
  );
});
