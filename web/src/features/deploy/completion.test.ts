import { expect, test } from "vitest";
import { keysAfter } from "./completion";
import { chartValues } from "./defaults";
import { fieldsOf } from "./fields";

const chart = chartValues([{ valuesYaml: "replicas: 1\nresources:\n  # Per pod.\n  cpu: 2\n  gpu:\n    count: 1\nenv: []\n" }]);
const offered = (text: string) => keysAfter(text, fieldsOf(chart), chart.values);

test.each([
  ["re", ["replicas", "resources", "env"]],
  ["resources: # mine\n  cpu: 1\n\n# later\n  g", ["cpu", "gpu"]],
  ['"resources": &shared\n    gpu:\n        ', ["count"]],
  ["resources:\n  gpu:\n    count: 2\n  ", ["cpu", "gpu"]],
  ["env:\n- resources:\n    ", []],
  ["resources: |\n  c", []],
  ["unknown:\n  c", []],
])("after %j the keys are %j", (text, want) => {
  expect(offered(text).map(({ label }) => label)).toEqual(want);
});

test("a key comes with its default and its comment, and a map with its first indent", () => {
  expect(offered("resources:\n  ")).toEqual([
    { label: "cpu", detail: "2", info: "Per pod.", apply: "cpu: " },
    { label: "gpu", apply: "gpu:\n    " },
  ]);
});
