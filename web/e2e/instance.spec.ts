import { button, confirm, expect, inspect, link, signIn, test, unique } from "./fixtures";
import { apply, container, deployment, objectsChart, play, pod } from "./objects";
import { kubectl } from "./server";

const hook = {
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name: "prepare", annotations: { "helm.sh/hook": "pre-install" } },
  spec: { template: pod("running", { restartPolicy: "Never", containers: [container("prepare")] }) },
};

test("an install shows its pods, events and logs from its first hook on, and the log that fails", async ({ page, admin }) => {
  const [workspace, { chart, remove }] = [await admin.workspace(unique("first")), await objectsChart(admin)];
  const instances = `/workspaces/${workspace}/instances`;
  const withInit = { initContainers: [container("fetch")], containers: [container("server"), container("proxy")] };
  const objects = [hook, deployment("api", pod("running")), deployment("model", pod("loading", withInit))];
  await admin.call("POST", instances, { name: "chat", chart, values: { objects } });
  const { namespace } = await admin.instance(workspace, "chat");
  await signIn(page, await admin.member(workspace, "deployer"), `${instances}/chat`);
  const [pods, log, chosen] = [page.getByRole("table", { name: "Pods" }), page.getByRole("log"), page.getByLabel("Pod", { exact: true })];

  await test.step("while a pre-install hook runs", async () => {
    await expect(pods).toContainText(/Job prepare\s*Running/);
    await expect(page.getByRole("region", { name: "Diagnosis" })).toBeHidden();
    await link(page, "Events").click();
    await expect(page.getByRole("table", { name: "Events" })).toContainText("Job prepare");
    await link(page, "Logs").click();
    await expect(log).toContainText("starting prepare");
  });

  await test.step("while the model loads", async () => {
    const done = JSON.stringify({ status: { phase: "Succeeded" } });
    kubectl(["patch", "pod", await chosen.inputValue(), `--namespace=${namespace}`, "--subresource=status", `--patch=${done}`]);
    await expect(chosen).toContainText(/model-\S+ \(Not ready\)/);
    await link(page, "Overview").click();
    await expect(pods.getByRole("row", { name: "Deployment model" })).toContainText("Not ready");
    await inspect(page, "instance-installing");
    await link(page, "Logs").click();
    await expect(log).toContainText("starting server");
    expect(await admin.instance(workspace, "chat")).toMatchObject({ status: "pending-install", revision: 0 });
  });

  await test.step("a failure does not take the chosen log away, and neither does the pod's end", async () => {
    await chosen.selectOption({ index: 0 });
    await expect(log).toContainText("starting main");
    const name = await chosen.inputValue();
    play(namespace, "app=model", "out-of-memory");
    await expect(page.getByText(/^Pod model-\S+ is failing/)).toBeVisible();
    kubectl(["delete", "pod", name, `--namespace=${namespace}`]);
    await expect(chosen).toContainText(`${name} (gone)`);
    await expect(chosen).toHaveValue(name);
    await expect(log).toContainText("starting main");
    await inspect(page, "logs-chosen");
    await button(page, "Show its log").click();
    await expect(log).toContainText("starting server");
    await expect(page.getByLabel("Before the last restart")).toBeChecked();
    await page.getByLabel("Before the last restart").uncheck();
    await page.reload();
    await expect(page.getByLabel("Before the last restart")).not.toBeChecked();
  });

  await test.step("after the install has failed", async () => {
    await expect(page.getByRole("alert").filter({ hasText: "Install failed" })).toBeVisible();
    await link(page, "Events").click();
    await expect(page.getByRole("table", { name: "Events" })).toContainText("Deployment model");
    await link(page, "Logs").click();
    await expect(chosen).toHaveValue(/^model-/);
    await expect(log).toContainText("loading weights");
  });

  await test.step("an upgrade adds a workload whose init container fails", async () => {
    const broken = pod("crash-loop", withInit, { "sandbox.berth.sh/container": "fetch" });
    const more = [deployment("api", pod("running")), deployment("slow", pod("pulling")), deployment("worker", broken)];
    await admin.call("PUT", `${instances}/chat`, { values: { objects: more } });
    await expect(chosen).toHaveValue(/^worker-/);
    await expect(page.getByLabel("Container")).toHaveValue("fetch");
    await expect(page.getByLabel("Before the last restart")).toBeChecked();
    await expect(log).toContainText("starting fetch");
    expect((await admin.instance(workspace, "chat")).status).toBe("pending-upgrade");
    await inspect(page, "logs-failing");
    await page.getByLabel("Container").selectOption("server");
    await expect(page.getByText("Container server has not started")).toBeVisible();
  });
  await admin.call("POST", `${instances}/chat/cancel`);
  await remove();
});

const claim = (storageClassName?: string) => ({
  accessModes: ["ReadWriteOnce"],
  storageClassName,
  resources: { requests: { storage: "1Gi" } },
});

test("the list says what each instance holds, also when it is stopped, and an uninstall says what stays", async ({ page, admin }) => {
  const [workspace, { chart, remove }] = [await admin.workspace(unique("holds")), await objectsChart(admin)];
  const instances = `/workspaces/${workspace}/instances`;
  await admin.deploy(workspace, { name: "chat", chart: "charts/vllm-serve", values: { resources: { gpuMem: 10240 } } });
  const { namespace } = await admin.instance(workspace, "chat");
  apply({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "models", namespace }, spec: claim() });
  const stateless = deployment("db", pod("running", { volumes: [{ name: "models", persistentVolumeClaim: { claimName: "models" } }] }));
  const set = {
    ...stateless,
    kind: "StatefulSet",
    spec: { ...stateless.spec, volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim() }] },
  };
  await admin.deploy(workspace, { name: "db", chart, values: { objects: [set] } });
  const annotations = { "berth.sh/release": "db" };
  apply({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "unbound", namespace, annotations }, spec: claim("") });

  await signIn(page, await admin.member(workspace, "deployer"));
  const row = (name: string) => page.getByRole("row").filter({ has: link(page, name) });
  await expect(row("chat")).toContainText("1 GPU · 10 GiB GPU memory");
  await expect(row("db")).toContainText("16 MiB · 3 GiB storage");
  await inspect(page, "instances-holds");

  await admin.call("POST", `${instances}/db/stop`);
  await page.getByLabel("Health").selectOption("stopped");
  await expect(row("chat")).toBeHidden();
  await expect(row("db").getByRole("cell", { name: /^\d GiB storage$/ })).toBeVisible();

  await link(page, "db").click();
  await button(page, "Uninstall").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText(/Its volumes are kept\s*data-db-0 \(1Gi\)\./);
  await expect(dialog).toContainText(/stay in any case\s*models \(1Gi\)\./);
  await expect(dialog).toContainText(/empty volumes are deleted\s*unbound \(1Gi\)\./);
  await inspect(page, "uninstall-volumes");
  await page.getByLabel("Type db to confirm").fill("db");
  await confirm(page, "Uninstall");
  await expect(row("chat")).toBeVisible();
  await link(page, "Volumes").click();
  await expect(page.getByRole("row")).toHaveText([/Name/, /^data-db-0.*Kept/, /^models.*Kept/]);
  await inspect(page, "volumes-kept");
  await remove();
});
