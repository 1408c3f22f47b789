import { expect, test } from "vitest";
import { learnResources } from "@/lib/quantity";
import { inWords, limitInWords } from "./amountWords";

learnResources([
  { key: "cpu", label: "CPUs", unit: "cores", main: true },
  { key: "memory", label: "Memory", unit: "bytes", main: true },
  { key: "nvidia.com/gpu", label: "GPUs", unit: "count", main: true },
  { key: "nvidia.com/gpumem", label: "GPU memory", unit: "mebibytes", main: true },
  { key: "pods", label: "Pods", unit: "count", main: false },
]);

test.each([
  ["requests.memory", "64Gi", "64 GiB"],
  ["requests.memory", "64G", "64 GB, which is 59.6 GiB"],
  ["requests.memory", " 2048Mi ", "2,048 MiB, which is 2 GiB"],
  ["requests.memory", "64", "64 bytes"],
  ["requests.memory", "1e9", "1,000,000,000 bytes, which is 953.7 MiB"],
  ["requests.memory", "100m", "0.1 bytes: m means thousandths"],
  ["requests.cpu", "500m", "0.5 of a CPU"],
  ["requests.cpu", "1000m", "1 CPU"],
  ["requests.cpu", "500", "500 CPUs"],
  ["requests.nvidia.com/gpumem", "40960", "40,960 MiB, which is 40 GiB"],
  ["requests.nvidia.com/gpumem", "40", "40 MiB"],
  ["requests.volcano.sh/vgpu-memory", "2k", "2,000 MiB, which is 2 GiB"],
  ["requests.nvidia.com/gpu", "1", "1 GPU"],
  ["requests.nvidia.com/gpu", "Unlimited", "No limit"],
  ["pods", "1k", "1,000 pods"],
  ["count/jobs.batch", "5", "5 in all"],
  ["requests.memory", "64 GB", ""],
  ["requests.memory", "unlimited", ""],
  ["requests.cpu", "-1", ""],
  ["requests.cpu", "", ""],
])("%s: %j is said back as %j", (key, text, words) => {
  expect(inWords(key, text)).toBe(words);
});

test("a limit is an amount of its resource, and a ratio is not", () => {
  expect(limitInWords("limits.container.max.nvidia.com/gpu", "2")).toBe("2 GPUs");
  expect(limitInWords("limits.container.maxRatio.memory", "4")).toBe("");
});
