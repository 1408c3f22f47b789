import { expect, test } from "vitest";
import { amountsOf, grantTextsOf, policyOf } from "./policy";

test("a policy comes back from the editor's fields as it went in", () => {
  const policy = {
    quota: { "requests.cpu": "4" },
    limits: { container: { max: { "nvidia.com/gpu": "2" } } },
    grants: { unlimited: ["requests.amd.com/gpu"], taints: ["a=b", "spot"], nodeName: true },
  };
  expect(amountsOf(policy)["quota.requests.amd.com/gpu"]).toBe("unlimited");
  expect(policyOf(amountsOf(policy), grantTextsOf(policy))).toEqual(policy);
});
