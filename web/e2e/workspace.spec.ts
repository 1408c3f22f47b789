import { readFileSync } from "node:fs";
import { button, confirm, expect, heading, inspect, link, settledCheck, signIn, test, unique } from "./fixtures";
import { crowdedWorkspace } from "./large";
import { kubectl } from "./server";

test("a deployer stores a Secret, downloads a kubeconfig and makes a token", async ({ page, admin, request }) => {
  const workspace = await admin.workspace(unique("keys"));
  await signIn(page, await admin.member(workspace, "deployer"), `/workspaces/${workspace}/secrets`);
  await button(page, "Add Secret").click();
  await page.getByLabel("Name").fill("hugging-face");
  await page.getByRole("textbox", { name: "Value" }).fill("hunter2");
  await inspect(page, "add-secret");
  await confirm(page, "Save");
  await expect(page.getByRole("row", { name: "hugging-face" })).toContainText("token");
  await button(page, "Delete hugging-face").click();
  await expect(page.getByRole("dialog")).toContainText("The values of token are lost for good");
  await confirm(page, "Delete");
  await expect(page.getByText("No Secrets yet")).toBeVisible();

  await link(page, "Access").click();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download kubeconfig").click()]);
  expect(readFileSync(await download.path(), "utf8")).toContain(`namespace: ${workspace}`);

  await button(page, "New token").click();
  await page.getByLabel("Name").fill("ci");
  await button(page, "Create").click();
  const headers = { Authorization: `Bearer ${await page.getByRole("dialog").locator("pre").innerText()}` };
  await confirm(page, "Done");
  expect(await (await request.get("/api/v1/me", { headers })).json()).toMatchObject({ workspace });
  await button(page, "Revoke ci").click();
  await confirm(page, "Revoke");
  expect((await request.get("/api/v1/me", { headers })).status()).toBe(401);
});

test("the quota editor shows contradictions while typing, and saves all of the policy", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("limits"));
  await signIn(page, "admin", `/admin/workspaces/${workspace}`);
  await page.getByLabel("Default limit, cpu").fill("4");
  await page.getByLabel("Pod maximum, cpu").fill("2");
  await expect(page.getByLabel("Default limit, cpu")).toHaveAccessibleDescription(/above the pod's maximum of 2/);
  await inspect(page, "admin-quota");
  await page.getByLabel("Memory", { exact: true }).fill("64 GB");
  await expect(page.getByLabel("Memory", { exact: true })).toHaveAccessibleDescription(/is not an amount/);

  await page.getByLabel("Memory", { exact: true }).fill("32Gi");
  await page.getByLabel("Pod maximum, cpu").fill("8");
  await page.getByLabel("Keep other workspaces out").check();
  await expect(page.getByText("No contradictions")).toBeVisible();
  await button(page, "Save").click();
  await expect(page.getByText("Saved")).toBeVisible();
  expect(await admin.call("GET", `/workspaces/${workspace}/bindings/sandbox`)).toMatchObject({
    isolated: true,
    quota: { "requests.memory": "32Gi", "requests.nvidia.com/gpu": "3" },
    limits: { container: { defaultLimit: { cpu: "4" } }, pod: { max: { cpu: "8" } } },
  });

  await button(page, "Delete").click();
  await page.getByLabel(`Type ${workspace} to confirm`).fill(workspace);
  await confirm(page, "Delete");
  await expect(heading(page, "Workspaces")).toBeVisible();
  await expect(link(page, workspace)).toBeHidden();
});

test("an admin widens a workspace, and sees what taking that back would refuse", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("grants"));
  await signIn(page, "admin", `/admin/workspaces/${workspace}`);
  await expect(page.getByLabel("Keep other workspaces out")).toBeChecked();
  await page.getByLabel("GPU memory", { exact: true }).fill("40Gi");
  await expect(page.getByLabel("GPU memory", { exact: true })).toHaveAccessibleDescription(/did you mean 40960/);
  await page.getByLabel("GPU memory", { exact: true }).fill("40960");
  await page.getByLabel("Taints", { exact: true }).fill("dedicated=a=b");
  await expect(page.getByLabel("Taints", { exact: true })).toHaveAccessibleDescription(/is not a taint/);

  await page.getByLabel("Taints", { exact: true }).fill("dedicated=lab, spot");
  await page.getByLabel("GPUs", { exact: true }).fill("unlimited");
  await page.getByLabel("Pods may name their node").check();
  await button(page, "Save").click();
  await expect(page.getByText("Saved")).toBeVisible();
  expect(await admin.call("GET", `/workspaces/${workspace}/bindings/sandbox`)).toMatchObject({
    grants: { taints: ["dedicated=lab", "spot"], unlimited: ["requests.nvidia.com/gpu"], nodeName: true },
  });

  const spec = { containers: [{ name: "app", image: "app" }], tolerations: [{ key: "spot", operator: "Exists" }] };
  const { namespace } = await admin.call<{ namespace: string }>("GET", `/workspaces/${workspace}/bindings/sandbox`);
  kubectl(["create", "-n", namespace, "-f", "-"], { apiVersion: "v1", kind: "Pod", metadata: { name: "cheap" }, spec });
  await page.reload();
  await expect(page.getByLabel("GPUs", { exact: true })).toHaveValue("unlimited");
  await page.getByLabel("Taints", { exact: true }).fill("dedicated=lab");
  await expect(page.getByText(/Pod cheap tolerates taint spot.*would be refused/)).toBeVisible();
  await inspect(page, "admin-grants");
});

test("an admin sets lifetimes, a preset and the webhook, and a deployer extends what is about to expire", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("brief"));
  await signIn(page, "admin", `/admin/workspaces/${workspace}`);
  await button(page, "Lifetimes and description").click();
  await page.getByLabel("New instances stop after").selectOption("4 hours");
  await page.getByLabel("At the latest after").selectOption("3 days");
  await confirm(page, "Save");

  await link(page, "Presets").click();
  await link(page, "charts/web-app").click();
  await expect(heading(page, "charts/web-app")).toBeVisible();
  await button(page, "New preset").click();
  await page.getByLabel("Name").fill("single");
  await page.getByRole("textbox", { name: "Values" }).fill("replicas: 1\n");
  await page.getByRole("textbox", { name: "Default in" }).fill(workspace);
  await inspect(page, "add-preset");
  await confirm(page, "Save");

  await link(page, "Webhook").click();
  await button(page, "Set the webhook").click();
  await page.getByLabel("URL").fill(`${process.env.BERTH_URL ?? ""}/a-secret`);
  await confirm(page, "Save");
  await expect(page.getByText("Announcements go to 127.0.0.1")).toBeVisible();
  await button(page, "Remove").click();
  await confirm(page, "Remove");

  await page.goto(`/workspaces/${workspace}/deploy?chart=charts/web-app`);
  await expect(page.getByLabel("Preset")).toHaveValue("single");
  await expect(page.getByRole("textbox", { name: "Replicas" })).toHaveValue("1");
  await button(page, "Deploy").click();
  await expect(heading(page, "web-app")).toBeVisible();

  await page.context().clearCookies();
  await signIn(page, await admin.member(workspace, "deployer"));
  await expect(page.getByRole("region", { name: "About to expire" })).toContainText("web-app will be stopped in 4 hours");
  await button(page, "Extend: web-app").click();
  await expect(page.getByLabel("Time from now").locator("option").last()).toHaveText("3 days");
  await page.getByLabel("Time from now").selectOption("3 days");
  await confirm(page, "Save");
  await expect(page.getByRole("row", { name: "web-app" })).toContainText("in 3 days");
  await expect(page.getByRole("region", { name: "About to expire" })).toBeHidden();
});

test("a list of 5,000 instances is drawn a page at a time, and is marked when it cannot be refreshed", async ({ page, admin }) => {
  await signIn(page, "admin", `/workspaces/${await crowdedWorkspace(admin)}`);
  await link(page, "Next").click();
  await expect(link(page, "app-0050")).toBeVisible();
  await expect(page.getByRole("row")).toHaveCount(51);
  await link(page, "Previous").click();
  await expect(link(page, "app-0000")).toBeVisible();
  // Only app-0000 has a release, so the pages of the others begin one later.
  await page.getByLabel("Health").selectOption("missing");
  await expect(page.getByRole("row").nth(1)).toContainText("app-0001");
  await link(page, "Next").click();
  await expect(page.getByRole("row").nth(1)).toContainText(/^app-0051.*Missing/);
  await page.getByLabel("Health").selectOption("");
  await page.getByLabel("Search instances").fill("4999");
  await expect(page.getByRole("row")).toHaveCount(2);

  await page.route(/\/api\/.*\/instances\?/, (route) => route.abort());
  await expect(page.getByText("Out of date")).toBeVisible();
  await expect(link(page, "app-4999")).toBeVisible();
  await page.reload();
  await expect(page.getByText("This could not be loaded")).toBeVisible();
  await page.unrouteAll();
  await expect(link(page, "app-4999")).toBeVisible();
});

test("an owner adopts a release, and forgets it when its uninstall cannot finish", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("adopt"));
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app" });
  const { namespace } = await admin.instance(workspace, "site");
  await admin.call("POST", `/workspaces/${workspace}/instances/site/forget`);
  kubectl(["patch", "deployment", "site", "--namespace", namespace, "--patch", '{"metadata": {"finalizers": ["example.com/stay"]}}']);

  await signIn(page, await admin.member(workspace, "owner"));
  await button(page, "Adopt a release").click();
  await page.getByRole("textbox", { name: "Release" }).fill("site");
  await page.getByRole("textbox", { name: "Chart" }).fill("charts/web-app");
  await confirm(page, "Adopt");
  await expect(page.getByRole("table", { name: "Pods" })).toContainText("Running");

  await button(page, "Uninstall").click();
  await page.getByLabel("Type site to confirm").fill("site");
  await confirm(page, "Uninstall");
  await button(page, "Forget it").click();
  await page.getByLabel("Type site to confirm").fill("site");
  await confirm(page, "Forget");
  await expect(page.getByText("Nothing runs here yet")).toBeVisible();
});

test("an upgrade asks for the chart of a release that was adopted without one", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("bare"));
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app" });
  await admin.call("POST", `/workspaces/${workspace}/instances/site/forget`);
  await admin.call("POST", `/workspaces/${workspace}/instances/site/adopt`, {});

  await signIn(page, await admin.member(workspace, "deployer"), `/workspaces/${workspace}/instances/site/upgrade`);
  await button(page, "charts/web-app").click();
  await expect(settledCheck(page)).toContainText("Will run");
});
