import { expect, test } from "vitest";
import { learnResources } from "./quantity";
import { outlookOf } from "./wait";

learnResources([{ key: "nvidia.com/gpu", label: "GPUs", unit: "count", main: true }]);

const at = (day: number, hour: number) => new Date(2027, 0, day, hour).toISOString();
const shown = (hour: number) => new Date(at(1, hour)).toLocaleTimeString(undefined, { timeStyle: "short" });
const gpus = (amount: string, day: number, hour: number) => ({ resource: "requests.nvidia.com/gpu", amount, at: at(day, hour) });
const outlook = (wait: object) => outlookOf({ description: "", position: 2, short: [], ...wait }, Date.parse(at(1, 9)));

test("expiries are told in the reader's time, and never promise more than they give", () => {
  expect(outlook({})).toBe("");
  expect(outlook({ comesBack: [gpus("4", 1, 14)], roomAt: at(1, 14) })).toBe(`4 GPUs come back at ${shown(14)}`);
  expect(outlook({ comesBack: [gpus("1", 3, 14)] })).toBe(`1 GPU comes back at ${shown(14)} on January 3, which is not enough`);
  expect(outlook({ comesBack: [gpus("4", 1, 14)], roomAt: at(1, 16) })).toBe(
    `4 GPUs come back at ${shown(14)}, and there is room for it at ${shown(16)}`,
  );
});
