import { expect, test } from "vitest";
import { localAddress } from "./address";
import { day, lifetimeChoices } from "./lifetime";
import { amount, brief, byRank, learnResources, resource } from "./quantity";
import { fillPlaceholders } from "./tree";
import { sentence } from "./words";

learnResources([
  { key: "cpu", label: "CPUs", unit: "cores", main: true },
  { key: "memory", label: "Memory", unit: "bytes", main: true },
  { key: "nvidia.com/gpu", label: "GPUs", unit: "count", main: true },
  { key: "nvidia.com/gpumem", label: "GPU memory", unit: "mebibytes", main: true },
  { key: "pods", label: "Pods", unit: "count", main: false },
]);

test("resources have the server's names and order, and any other stands for itself", () => {
  const keys = ["secrets", "pods", "requests.memory"].toSorted(byRank);
  expect(keys.map((key) => resource(key).label)).toEqual(["Memory", "Pods", "secrets"]);
  expect(keys.filter((key) => resource(key).main)).toEqual(["requests.memory"]);
});

test.each([
  ["requests.cpu", "1500m", "1.5"],
  ["requests.cpu", "1e3", "1,000"],
  ["requests.memory", "1536Mi", "1.5 GiB"],
  ["requests.storage", "0", "0"],
  ["requests.nvidia.com/gpumem", "20k", "19.5 GiB"],
  ["fast.storageclass.storage.k8s.io/requests.storage", "2Ti", "2 TiB"],
])("%s of %s reads as %s", (key, quantity, want) => {
  expect(resource(key).format(amount(quantity))).toBe(want);
});

test.each([
  ["/a?b=c#d", "/a?b=c#d"],
  [null, "/"],
  ["//other.test/a", "/"],
  ["/\\other.test", "/"],
  ["/.//other.test", "/"],
  ["javascript:void(0)", "/"],
  ["http://", "/"],
])("after signing in, %s leads to %s", (next, want) => {
  expect(localAddress(next, "https://berth.test")).toBe(want);
});

test("what is held reads the same from a quota's keys and a node's", () => {
  expect(brief({ "requests.cpu": "2500m", "limits.cpu": "4", "requests.nvidia.com/gpu": "1" })).toBe("2.5 CPUs · 1 GPU");
  expect(brief({ cpu: 1, memory: 2 ** 30, "nvidia.com/gpu": 0 })).toBe("1 CPU · 1 GiB");
  const cards = { "requests.nvidia.com/gpu": "2", "requests.nvidia.com/gpumem": "10240", "requests.storage": "5Gi" };
  expect(brief(cards)).toBe("2 GPUs · 10 GiB GPU memory · 5 GiB storage");
  expect(brief({ ...cards, "limits.nvidia.com/gpumem": "20480" })).toContain("20 GiB GPU memory");
});

test("a maximum lifetime is the last choice, and rules out for ever", () => {
  expect(lifetimeChoices(2 * day).slice(-2)).toEqual([day, 2 * day]);
  expect(lifetimeChoices().at(-1)).toBe(0);
});

test("a clause that begins with a path keeps its spelling", () => {
  expect(["the pod fails", "resources.cpu is high", "gpuMem is high"].map(sentence)).toEqual([
    "The pod fails",
    "resources.cpu is high",
    "gpuMem is high",
  ]);
});

test("a fix keeps the secrets of the list that it changes", () => {
  const fixed = [{ gpus: 2, token: "(as in your values)" }];
  expect(fillPlaceholders(fixed, [{ gpus: 4, token: "hf_abc" }])).toEqual([{ gpus: 2, token: "hf_abc" }]);
  expect(fillPlaceholders(fixed, undefined)).toEqual(fixed);
});
