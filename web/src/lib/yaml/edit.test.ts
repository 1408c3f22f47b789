import { expect, test } from "vitest";
import { Verbatim, type Steps } from "@/lib/tree";
import { set } from "./edit";
import { excerpt, writeExcerpt } from "./excerpt";
import { setLines } from "./lines";
import { remove } from "./remove";
import { parse, readValues } from "./source";

const steps = (path: string): Steps => path.split(".").map((step) => (/^\d+$/.test(step) ? Number(step) : step));

const spelled = "a: e5\nb: E2\nc: .\nd: 007\ne: 1e3\nf: 1_000\ng: yes\nh: 1.10\ni: 12345678901234567890\nj: 12:30\n";

test.each<[string, string, string, unknown, string]>([
  ["a first value", "", "resources.cpu", 2, "resources:\n  cpu: 2\n"],
  ["below comments alone", "# mine", "replicas", 2, "# mine\nreplicas: 2\n"],
  ["in place of {}", "{}\n", "a", 2, "a: 2\n"],
  ["into an empty map", "resources: {} # none\n", "resources.cpu", 2, "resources: # none\n  cpu: 2\n"],
  ["into a key with no value", "resources:\nb: 1\n", "resources.cpu", 2, "resources:\n  cpu: 2\nb: 1\n"],
  ["keeps comments and spaces", "# a\nr:\n\n    # b\n    cpu:   4   # c\n", "r.cpu", 2, "# a\nr:\n\n    # b\n    cpu:   2   # c\n"],
  ["keeps spellings", spelled, "k", 1, `${spelled}k: 1\n`],
  ["indents as the file does", "a:\n    b: 1\n", "c.d", 1, "a:\n    b: 1\nc:\n    d: 1\n"],
  ["keeps Windows' line ends", "\ufeffa: 1\r\n", "b.c", "x\ny", "\ufeffa: 1\r\nb:\r\n  c: |-\r\n    x\r\n    y\r\n"],
  ["adds no last line end", "a: 1", "b", 2, "a: 1\nb: 2"],
  ["keeps the quotes", "a: 'x'\n", "a", "it's", "a: 'it''s'\n"],
  ["a tag goes with its value", "a: !!str 1\n", "a", 2, "a: 2\n"],
  ["in JSON", '{"a": {"b": 1}}', "a.c", "x", '{"a": {"b": 1, c: x}}'],
  ["between brackets that Helm lets stand out", "a: [\n  x, # why\n]\n", "a.1", "z", "a: [\n  x, # why\n  z,\n]\n"],
  ["inside a list", "l:\n- z: 1 # one\n  a: 007\n# two\n- b\n", "l.0.z", 2, "l:\n- z: 2 # one\n  a: 007\n# two\n- b\n"],
  ["a block over a line", "a: x # why\nb: 1\n", "a", "-- one\ntwo\n", "a: | # why\n  -- one\n  two\nb: 1\n"],
  ["a line over a block", "a: | # why\n  x\n  z\n\nb: 1\n", "a", "x", "a: x # why\n\nb: 1\n"],
  ["no block that would swallow a comment", "a: x\n    # why\n", "a", "p\nq", 'a: "p\\nq"\n    # why\n'],
  ["a replaced map leaves its comments", "a:\n  b: 1 # why\n", "a", null, "# why\na: null\n"],
  ["the last of two keys counts", "a: 2\na: 3\n", "a", 4, "a: 2\na: 4\n"],
  ["in the document that has it", "a:\n  b: 1\n---\nc: 2\n", "a.b", 3, "a:\n  b: 3\n---\nc: 2\n"],
  ["in the last that has it", "a: 1\n---\na: 2\n---\n", "a", 3, "a: 1\n---\na: 3\n---\n"],
  ["an alias is copied", "a: &x\n  p: 007\nb: *x\n", "b.q", 2, "a: &x\n  p: 007\nb:\n  p: 007\n  q: 2\n"],
  ["aliases follow their anchor", "a: &x 1\nb: *x\n", "a", 2, "a: &x 2\nb: *x\n"],
  ["or get a copy if it goes", "a:\n  p: &x 1\nb: *x\n", "a", 2, "a: 2\nb: 1\n"],
  ["over a merge key", "x: &x\n  cpu: 2\nr:\n  <<: *x\n", "r.cpu", 8, "x: &x\n  cpu: 2\nr:\n  <<: *x\n  cpu: 8\n"],
])("set: %s", (_, text, path, value, want) => {
  expect(set(parse(text), steps(path), value).text).toBe(want);
});

test.each(["0o17", "007", "1e3", "1_000", "0x1F", "+1", ".5", ".inf", "on", "N", "~", "", "<<", "a: b", "# c"])(
  "the text %j is quoted",
  (text) => {
    expect(set(parse(""), ["a"], text).text).toBe(`a: "${text}"\n`);
  },
);

test.each([
  ["a map that it empties goes too", "r:\n  cpu: 4\nb: 1\n", "r.cpu", "b: 1\n"],
  ["comments stay", "r:\n  cpu: 4 # why\nb: 2\n", "r.cpu", "# why\nb: 2\n"],
  ["both of two keys", "a: 2\na: 3\nb: 1\n", "a", "b: 1\n"],
  ["from every document", "a: 1\n---\na: 2\nb: 1\n", "a", "---\nb: 1\n"],
  ["between brackets", "r: {a: 1, b: 2}\n", "r.b", "r: {a: 1}\n"],
  ["the only item", "l:\n  - a\n", "l.0", "l: []\n"],
  ["aliases keep a copy", "a: &x [007]\nb: *x\n", "a", "b: [007]\n"],
  [
    "what a merge key brings",
    "x: &x {p: 1, q: 2}\nr:\n  <<: *x\n  c: 'q' # mine\n",
    "r.p",
    "x: &x {p: 1, q: 2}\nr:\n  <<: {q: 2}\n  c: 'q' # mine\n",
  ],
])("remove: %s", (_, text, path, want) => {
  expect(remove(parse(text), [steps(path)]).text).toBe(want);
});

test.each([
  [["--a", "007", "--c"], "l:\n  # a\n  - '--a' # one\n  - 007\n  - --c\n"],
  [["--z", "--a", "x", "007"], "l:\n  - --z\n  # a\n  - '--a' # one\n  - x\n  - 007\n"],
  [["--b", "007"], "l:\n  # a\n  - '--b' # one\n  - 007\n"],
  [["007"], "l:\n  # a\n  # one\n  - 007\n"],
])("a list edited as the lines %j keeps the rest", (lines, want) => {
  expect(setLines(parse("l:\n  # a\n  - '--a' # one\n  - 007\n"), ["l"], lines).text).toBe(want);
});

test("an excerpt has the value's own text, and takes more as it is typed", () => {
  const source = parse("x: &x 1\nenv: # mine\n    # first\n    - value: 007 # why\n      name: A\nb: 1\n");
  const part = excerpt(source, ["env"]);
  expect(part).toBe("# first\n- value: 007 # why\n  name: A");
  expect(writeExcerpt(source, ["env"], `${part}\n- {name: B, value: *x}\n`).text).toBe(
    source.text.replace("b: 1", "    - {name: B, value: *x}\nb: 1"),
  );
});

test("the browser reads only what every reader of YAML agrees on, and Helm's words", () => {
  expect(parse("a: yes\nb: 2026-01-01\nc: e5\nd: 3\ne: 007\non: ~\n").values).toStrictEqual({
    a: true,
    b: "2026-01-01",
    c: "e5",
    d: 3,
    e: new Verbatim("007"),
    true: null,
  });
});

const bomb = Array.from({ length: 30 }, (_, n) => `a${n}: &a${n} [${n ? `*a${n - 1}, *a${n - 1}` : "x"}]\n`).join("");

test.each([
  ["a: 1\nb: [", "line 2: a bracket or a quote is not closed"],
  ["a: 1\nvalue: Answer this: be brief", "line 2: text that holds a colon and a space needs quotes"],
  ["- a", "line 1: values must be keys with values, such as replicas: 2"],
  ["a: &a\n  b: *a\n", "line 2: there is no anchor &a before *a"],
  ['8080: a\n"8080": b', "line 1: the key 8080 stands with and without quotes, and Helm would take either"],
  [bomb, "line 19: there are too many values"],
])("%j cannot be read", (text, error) => {
  expect(readValues(text).error).toBe(error);
});
