import { expect, inspect, signIn, test, unique } from "./fixtures";
import { kubectl } from "./server";

const node = "shared-1";

test.afterAll(() => kubectl(["delete", "node", node, "--ignore-not-found"]));

test("shared GPUs are drawn card by card, and a member sees no other workspace's name", async ({ page, admin }) => {
  const [workspace, other] = [await admin.workspace(unique("cards")), await admin.workspace(unique("other"))];
  await admin.deploy(other, { name: "site", chart: "charts/web-app" });
  const cards = [true, false].map((health, index) => ({
    id: `GPU-${index}`,
    index,
    count: 10,
    devmem: 40960,
    devcore: 100,
    type: "NVIDIA-A100",
    health,
  }));
  const allocatable = { cpu: "8", memory: "64Gi", pods: "110", "nvidia.com/gpu": "20" };
  kubectl(["create", "--filename=-"], {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: node, annotations: { "hami.io/node-nvidia-register": JSON.stringify(cards) } },
    status: { allocatable, capacity: allocatable },
  });

  await signIn(page, await admin.member(workspace, "viewer"), `/workspaces/${workspace}/capacity`);
  const shared = page.getByRole("listitem").filter({ hasText: node });
  await expect(shared.getByRole("img", { name: "GPU 0: 40 GiB of 40 GiB free" })).toBeVisible();
  await expect(shared).toContainText("unhealthy");
  await expect(page.getByRole("img", { name: /^CPUs: .*Other workspaces: (?!0;)/ }).first()).toBeVisible();
  await expect(page.getByRole("main")).not.toContainText(other);
  await inspect(page, "capacity-shared");

  await page.context().clearCookies();
  await signIn(page, "admin", `/workspaces/${workspace}/capacity`);
  await expect(page.getByRole("list", { name: "Nodes" })).toContainText(other);
});
