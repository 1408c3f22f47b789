import { expect, test } from "vitest";
import { parse } from "@/lib/yaml/source";
import { chartValues } from "./defaults";
import type { Kind } from "./fields";
import { withFix } from "./fix";
import { layersOf, stackOf } from "./layers";
import { valuesFromJson } from "./stored";
import { textOf, withText } from "./typing";

const chart = chartValues([{ valuesYaml: "a: 8\nargs: []\nfree: {}\nr:\n  limits: {cpu: 1, memory: 2Gi}\n  requests: {cpu: 1}\n" }]);
const stack = (text: string, preset = "") => stackOf(layersOf(chart, preset), parse(text));

test.each<[Kind, string, string]>([
  ["auto", "8", "8"],
  ["auto", "0.5", "0.5"],
  ["auto", "500m", "500m"],
  ["auto", "1.10", '"1.10"'],
  ["auto", "007", '"007"'],
  ["auto", "12345678901234567890", "12345678901234567890"],
  ["number", "0.50", "0.50"],
  ["number", "1e-4", "1e-4"],
  ["number", '"1.20"', '"1.20"'],
  ["any", "ab #1", '"ab #1"'],
  ["any", "&x9", '"&x9"'],
  ["any", "-- why\nSELECT 1;", "|-\n  -- why\n  SELECT 1;"],
  ["any", "b: 1 # why", "\n  b: 1 # why"],
  ["text", "0o17", '"0o17"'],
  ["text", "token\n", "token"],
  ["text", "-- why\nSELECT 1;", "|-\n  -- why\n  SELECT 1;"],
  ["yaml", "# later", "\n  # later\n  null"],
])("in a field of the kind %s, %j is written as %j", (kind, typed, want) => {
  expect(withText({ path: ["a"] }, kind, stack(""), typed).text).toBe(`a:${want.startsWith("\n") ? "" : " "}${want}\n`);
});

test.each(['["--dtype", "half", 4096]', "- --dtype\n- half\n- 4096", "--dtype\nhalf\n\n4096\n"])(
  "the lines %j are three items",
  (typed) => {
    expect(withText({ path: ["args"] }, "lines", stack(""), typed).values).toEqual({ args: ["--dtype", "half", "4096"] });
  },
);

test.each([
  ['["--dtype", "half"', "line 1: a bracket or a quote is not closed"],
  ['--seed=1\n["--dtype", "half"]', "line 2: give each item a line of its own, or write the whole field as a YAML list"],
  ["[a]\n---\n[b]", "line 3: this item needs quotes, since the list holds only text"],
  ["- a: b", "line 1: this item needs quotes, since the list holds only text"],
])("the lines %j are not guessed at", (typed, why) => {
  expect(() => withText({ path: ["args"] }, "lines", stack(""), typed)).toThrow(why);
});

test("text that looks like a number shows its quotes, and a blank number is no value", () => {
  expect(textOf("number", ["a"], stack("a: '8'"))).toBe('"8"');
  expect(withText({ path: ["a"] }, "number", stack("a: 5\nb: 1\n"), "").text).toBe("b: 1\n");
});

test("a free map shows the user's keys, and none of the preset's are copied", () => {
  expect(textOf("yaml", ["free"], stack("free:\n  mine: 1\n", "free: {theirs: 2}"))).toBe("mine: 1");
  expect(textOf("yaml", ["free"], stack("", "free: {theirs: 2}"))).toBe("");
});

test.each([
  ["r: null\n", ""],
  ["", "r: null\n"],
])("below a null of the document (%j) or the preset (%j), the defaults do not show, and do not come back", (text, preset) => {
  const path = ["r", "limits", "cpu"];
  expect(textOf("auto", path, stack(text, preset))).toBe("");
  expect(withText({ path }, "auto", stack(text, preset), "2").text).toBe("r:\n  limits:\n    cpu: 2\n    memory: null\n  requests: null\n");
});

test("a fix changes only what was checked", () => {
  const text = "l:\n  - z: &x 4 # why\n    a: 007\n---\nb: e5\n";
  const edits = [{ path: ["l", 0, "z"], value: 2 }, { path: ["b"] }, { path: ["p"], value: ["(as in your values)", "new"] }];
  expect(withFix(text, edits, { p: ["secret", "old"] })).toBe("l:\n  - z: &x 2 # why\n    a: 007\n---\nb: null\np:\n  - secret\n  - new\n");
  expect(withFix("a: &x 4\nb: *x\n", [{ path: ["a"], value: 2 }], {})).toBe("a: &x 2\nb: 4\n");
});

test("stored values keep their digits and their characters", () => {
  expect(valuesFromJson('{"values":{"id":12345678901234567890,"tag":"no","n":[0.5,1e3],"s":"\\u003c\u007f😀"}}')).toBe(
    'id: 12345678901234567890\ntag: "no"\n"n":\n  - 0.5\n  - 1e3\ns: "<\\x7F😀"\n',
  );
});
