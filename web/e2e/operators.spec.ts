// These run beside the real KubeRay, LeaderWorkerSet, JobSet and Kueue.
import type { Page } from "@playwright/test";
import { button, confirm, expect, inspect, link, settledCheck, signIn, test, unique } from "./fixtures";
import { apply, container, objectsChart, play, pod, typeValues } from "./objects";
import { kubectl } from "./server";

const deviceClass = "cards.example.com";
const [devices, slices] = [`${deviceClass}.deviceclass.resource.k8s.io/devices`, "nvidia.com/mig-1g.5gb"];
const [dra, kueue] = ["resource.k8s.io/v1", "kueue.x-k8s.io/v1beta2"];

function node(name: string, offers: object, annotations = {}) {
  const allocatable = { cpu: "1", memory: "1Gi", pods: "110", ...offers };
  return { apiVersion: "v1", kind: "Node", metadata: { name, annotations }, status: { allocatable, capacity: allocatable } };
}

const card = { id: "GPU-0", count: 10, devmem: 40960, devcore: 100, type: "NVIDIA-A100", health: true };
const hardware = [
  node("sliced", { [slices]: "7" }),
  node("shared", { "nvidia.com/gpu": "10" }, { "hami.io/node-nvidia-register": JSON.stringify([card]) }),
  { apiVersion: dra, kind: "DeviceClass", metadata: { name: deviceClass }, spec: {} },
  {
    apiVersion: dra,
    kind: "ResourceSlice",
    metadata: { name: "cards" },
    spec: {
      driver: deviceClass,
      nodeName: "gpu-1",
      pool: { name: "gpu-1", generation: 1, resourceSliceCount: 1 },
      devices: [{ name: "card-0" }],
    },
  },
];

test.afterAll(() => kubectl(["delete", "--ignore-not-found", "--filename=-"], { apiVersion: "v1", kind: "List", items: hardware }));

const group = (groupName: string, template: object) => ({ groupName, replicas: 1, minReplicas: 0, maxReplicas: 1, template });
// HAMi does not run in the sandbox, so the pod brings the record that its scheduler would write.
const share = { "hami.io/vgpu-devices-allocated": "GPU-0,NVIDIA,10240,25:;" };
const ray = [
  {
    apiVersion: dra,
    kind: "ResourceClaimTemplate",
    metadata: { name: "card" },
    spec: { spec: { devices: { requests: [{ name: "card", exactly: { deviceClassName: deviceClass } }] } } },
  },
  {
    apiVersion: "ray.io/v1",
    kind: "RayCluster",
    metadata: { name: "ray" },
    spec: {
      headGroupSpec: { template: pod("running") },
      workerGroupSpecs: [
        group("claim", pod("running", { resourceClaims: [{ name: "card", resourceClaimTemplateName: "card" }] })),
        group("slice", pod("running", { containers: [container("main", { [slices]: "2" })] })),
        group(
          "share",
          pod("running", { nodeSelector: { card: "shared" }, containers: [container("main", { "nvidia.com/gpu": "1" })] }, share),
        ),
      ],
    },
  },
];

const rowOf = (page: Page, name: string) => page.getByRole("row").filter({ has: link(page, name) });
const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

test("a RayCluster's pods show with their claims, slices and shared cards", async ({ page, admin }) => {
  apply(...hardware);
  kubectl(["label", "node", "shared", "card=shared"]);
  const [workspace, { chart, remove }] = [unique("ray"), await objectsChart(admin)];
  const root = `/workspaces/${workspace}`;
  const quota = {
    "requests.cpu": "8",
    "requests.nvidia.com/gpu": "4",
    "limits.nvidia.com/gpumem": "81920",
    [`requests.${slices}`]: "7",
    [devices]: "4",
  };
  await admin.call("POST", "/workspaces", { name: workspace });
  await admin.call("PUT", `${root}/bindings/sandbox`, { quota });

  await test.step("in the check", async () => {
    await signIn(page, await admin.member(workspace, "deployer"), `${root}/deploy?chart=${chart}&view=yaml`);
    await typeValues(page, { objects: ray });
    const check = settledCheck(page);
    await expect(check).toContainText(/RayCluster ray\s*\d pods? on sliced/);
    await expect(check.getByRole("img", { name: `${slices}: 0 before, 2 at the peak, 2 after, of 7` })).toBeVisible();
    await expect(check.getByRole("img", { name: `${deviceClass} devices: 0 before, 1 at the peak` })).toBeVisible();
    await inspect(page, "operators-check");
    await button(page, "Deploy").click();
  });

  await test.step("on the instance's page", async () => {
    await expect(page.getByText("Every workload is ready")).toBeVisible();
    await expect(page.getByRole("row", { name: "ray-claim" })).toContainText(/RayCluster ray\s*Running.*gpu-1\s*cards.example.com: card-0/);
    await expect(page.getByRole("row", { name: "ray-slice" })).toContainText(`2 ${slices}`);
    await expect(page.getByRole("row", { name: "ray-share" })).toContainText("1 GPU · 10 GiB GPU memory");
    await inspect(page, "operators-pods");
    await button(page, "Stop").click();
    await expect(page.getByRole("dialog")).toContainText("It has 4 pods, of RayCluster ray.");
    await confirm(page, "Cancel");
    await link(page, "Events").click();
    await expect(page.getByRole("table", { name: "Events" })).toContainText(/RayCluster ray/);
    await expect(page.getByRole("table", { name: "Events" })).toContainText(/Pod ray-slice-/);
  });

  await test.step("in the list, the quota and the capacity", async () => {
    await page.goto(root);
    await expect(rowOf(page, "objects")).toContainText(
      /4 of 4 pods ready.*1 GPU · 10 GiB GPU memory · 1 cards.example.com device · 2 nvidia.com\/mig/,
    );
    for (const name of [
      `${slices}: 2 of 7; objects: 2`,
      `${deviceClass} devices: 1 of 4; objects: 1`,
      "all cards: 10 GiB of 80 GiB; objects: 10 GiB",
    ])
      await expect(page.getByRole("img", { name })).toBeVisible();
    await inspect(page, "operators-list");
    await link(page, "Capacity").click();
    for (const name of [`${slices}: 5 of 7 free; ${workspace}: 2`, `GPU 0: 30 GiB of 40 GiB free; ${workspace}: 10 GiB`])
      await expect(page.getByRole("img", { name })).toBeVisible();
    await expect(page.getByRole("listitem").filter({ hasText: /^card-0/ })).toContainText(workspace);
    await inspect(page, "operators-capacity");
  });

  await test.step("in the diagnosis and the logs, when a worker fails", async () => {
    play(workspace, "ray.io/group=slice", "out-of-memory");
    await page.goto(`${root}/instances/objects`);
    await expect(region(page, "Diagnosis")).toContainText("of RayCluster ray ran out of memory");
    await link(page, "Logs").click();
    await expect(page.getByLabel("Pod", { exact: true })).toHaveValue(/^ray-slice-/);
    await expect(page.getByRole("log")).toContainText("loading weights");
  });

  await test.step("in the quota editor", async () => {
    await page.context().clearCookies();
    await signIn(page, "admin", `/admin/workspaces/${workspace}`);
    await page.getByRole("textbox", { name: slices }).fill("");
    await page.getByRole("textbox", { name: `${deviceClass} devices` }).fill("0");
    await expect(page.getByText(/pod ray-slice-\S+ .*would be refused/i)).toBeVisible();
    await expect(page.getByRole("textbox", { name: `${deviceClass} devices` })).toHaveAccessibleDescription(
      /quota of 0 for cards.example.com devices is below the 1 in use.*Pod ray-claim-\S+ asks for cards.example.com devices/,
    );
    await inspect(page, "operators-quota");
  });
  await admin.call("DELETE", `${root}/instances/objects`);
  await expect.poll(() => admin.call("GET", `${root}/instances`)).toMatchObject({ items: [] });
  await remove();
});

function jobSet(name: string) {
  const template = pod("running", { restartPolicy: "Never" });
  return {
    apiVersion: "jobset.x-k8s.io/v1alpha2",
    kind: "JobSet",
    metadata: { name, labels: { "kueue.x-k8s.io/queue-name": "team" } },
    spec: { replicatedJobs: [{ name: "train", replicas: 2, template: { spec: { template } } }] },
  };
}

test("a JobSet and a LeaderWorkerSet show their place in a queue, and their pods once they are admitted", async ({ page, admin }) => {
  const [workspace, { chart, remove }] = [await admin.workspace(unique("queue")), await objectsChart(admin)];
  const root = `/workspaces/${workspace}`;
  const { namespace } = await admin.call<{ namespace: string }>("GET", `${root}/bindings/sandbox`);
  const room = { cpu: "200m", memory: "64Gi", "nvidia.com/gpu": "2" };
  const flavors = [{ name: workspace, resources: Object.entries(room).map(([name, nominalQuota]) => ({ name, nominalQuota })) }];
  const resourceGroups = [{ coveredResources: Object.keys(room), flavors }];
  apply(
    { apiVersion: kueue, kind: "ResourceFlavor", metadata: { name: workspace } },
    { apiVersion: kueue, kind: "ClusterQueue", metadata: { name: workspace }, spec: { namespaceSelector: {}, resourceGroups } },
    { apiVersion: kueue, kind: "LocalQueue", metadata: { name: "team", namespace }, spec: { clusterQueue: workspace } },
  );
  for (const name of ["first", "later"]) await admin.deploy(workspace, { name, chart, values: { objects: [jobSet(name)] } });
  const model = { queue: "team", resources: { cpuRequest: "100m", memoryLimit: "16Gi", gpuLimit: 1 } };
  const [queues, pods] = [region(page, "Queues"), region(page, "Pods")];

  await test.step("the check says that it waits", async () => {
    await signIn(page, await admin.member(workspace, "deployer"), `${root}/deploy?chart=charts/vllm-multinode&view=yaml`);
    await typeValues(page, model);
    await expect(settledCheck(page)).toContainText("Will run after a wait");
    await inspect(page, "queue-check");
    await button(page, "Deploy").click();
    await expect(queues).toContainText(/LeaderWorkerSet vllm-multinode in queue team\s*Waiting\s*Position 2 of 2/);
    await expect(pods.getByRole("row", { name: "LeaderWorkerSet" }).first()).toContainText("Queued");
    await expect(region(page, "Diagnosis")).toContainText("insufficient unused quota for cpu");
    await expect(link(page, "Upgrade")).toBeVisible();
    await inspect(page, "queue-waiting");
  });

  await test.step("so do the list, and the page of what has no pods yet", async () => {
    await page.goto(`${root}?health=queued`);
    await expect(page.getByRole("row")).toHaveText([/Name/, /^later.*Queued/, /^vllm-multinode.*Queued/]);
    await link(page, "later").click();
    await expect(queues).toContainText("Position 1 of 2");
    await expect(pods).toContainText("JobSet later gets its pods when queue team admits it");
    await button(page, "Uninstall").click();
    await expect(page.getByRole("dialog")).toContainText("It leaves queue team.");
    await page.getByLabel("Type later to confirm").fill("later");
    await confirm(page, "Uninstall");
    await expect(rowOf(page, "first")).toContainText(/2 of 2 pods ready.*0.2 CPUs/);
    await link(page, "first").click();
    await expect(queues).toContainText(/JobSet first in queue team\s*Admitted/);
    await expect(pods.getByRole("row", { name: "JobSet first" })).toHaveCount(2);
    await button(page, "Stop").click();
    await expect(page.getByRole("dialog")).toContainText("It has 2 pods, of JobSet first. It leaves queue team.");
    await inspect(page, "queue-stop");
    await confirm(page, "Stop");
  });

  await test.step("once admitted, nothing says that it waits, and an upgrade names what restarts", async () => {
    await page.goto(`${root}/instances/vllm-multinode`);
    await expect(page.getByText("Every workload is ready")).toBeVisible();
    await expect(pods.getByRole("row", { name: /Running.*1 GPU/ })).toHaveCount(2);
    await expect(page.getByRole("main")).not.toContainText(/waiting|undone/i);
    await page.goto(`${root}/instances/vllm-multinode/upgrade?view=yaml`);
    await typeValues(page, { ...model, extraArgs: ["--dtype=half"] });
    await expect(settledCheck(page)).toContainText(/LeaderWorkerSet vllm-multinode\s*\d pods? on gpu-/);
    await button(page, "Review the upgrade").click();
    await expect(page.getByRole("dialog")).toContainText("Pods are replaced in LeaderWorkerSet vllm-multinode.");
  });
  await admin.call("DELETE", `${root}/instances/vllm-multinode`);
  await remove();
});
