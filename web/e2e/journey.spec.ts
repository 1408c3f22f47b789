import { button, confirm, expect, heading, inspect, link, settledCheck, signIn, signOut, submitSignIn, test, unique } from "./fixtures";
import { kubectl, password } from "./server";

test("an admin makes room for a user, who asks for too much, takes the fix, deploys, upgrades, rolls back and uninstalls", async ({
  page,
  admin,
}) => {
  const [user, workspace] = [unique("ada"), unique("lab")];
  const deployed = page.getByRole("main").locator("header").getByText("Deployed");

  await test.step("the admin creates the user and the workspace", async () => {
    await signIn(page, "admin", "/admin/users");
    await button(page, "New user").click();
    await page.getByLabel("Username").fill(user);
    await page.getByLabel("Password", { exact: true }).fill("short");
    await button(page, "Create").click();
    await expect(page.getByLabel("Password", { exact: true })).toHaveAccessibleDescription(/8 to 1,024 characters/);
    await page.getByLabel("Password", { exact: true }).fill(password);
    await confirm(page, "Create");

    await link(page, "Workspaces").click();
    await button(page, "New workspace").click();
    await page.getByLabel("Name").fill(workspace);
    await confirm(page, "Create");
    await page.getByLabel("CPUs", { exact: true }).fill("8");
    await page.getByLabel("Memory", { exact: true }).fill("64Gi");
    await page.getByLabel("GPUs", { exact: true }).fill("2");
    await button(page, "Save").click();
    await expect(page.getByText("Saved")).toBeVisible();
    await page.getByRole("main").getByRole("link", { name: "Members" }).click();
    await button(page, "Add member").click();
    await page.getByLabel("Username").fill(user);
    await confirm(page, "Add");
    await expect(page.getByRole("row", { name: user })).toContainText("deployer");
    await signOut(page);
  });

  const cpus = page.getByRole("textbox", { name: "CPUs" });
  await test.step("the user asks for too much and sees why", async () => {
    await submitSignIn(page, user);
    await link(page, "Browse the catalog").click();
    await link(page, "Deploy vllm-serve").click();
    await page.getByLabel("Name", { exact: true }).fill("chat");
    await cpus.fill("12");
    await expect(settledCheck(page)).toContainText("Will not run");
    await expect(settledCheck(page)).toContainText("quota/exceeded");
    await expect(cpus).toHaveAccessibleDescription(/asks for more .*cpu/i);
    await expect(cpus).toHaveAttribute("aria-invalid", "true");
    await expect(page.getByRole("img", { name: "CPUs: 0 before, 12 at the peak, 12 after, of 8" })).toBeVisible();
    await expect(button(page, "Deploy")).toBeDisabled();
    await expect(button(page, "Deploy anyway")).toBeHidden();
    await button(page, "Explain quota/exceeded").click();
    await expect(page.getByRole("dialog")).toContainText("ResourceQuota");
    await confirm(page, "Close");
  });

  await test.step("applies the fix and deploys", async () => {
    await button(page, "Apply the fix").click();
    await expect(settledCheck(page)).toContainText("Will run");
    await expect(cpus).toHaveValue("8");
    await cpus.fill("3");
    await expect(page.getByRole("img", { name: "CPUs: 0 before, 3 at the peak, 3 after, of 8" })).toBeVisible();
    await button(page, "Deploy").click();
    await expect(deployed).toBeVisible();
    await expect(page.getByRole("table", { name: "Pods" })).toContainText("Running");
    expect((await admin.instance(workspace, "chat")).valuesYaml).toBe("resources:\n  cpuRequest: 3\n");
  });

  await test.step("upgrades, after seeing the diff", async () => {
    await link(page, "Upgrade").click();
    await cpus.fill("4");
    await expect(page.getByRole("img", { name: "CPUs: 3 before, 7 at the peak, 4 after, of 8" })).toBeVisible();
    await inspect(page, "upgrade");
    await button(page, "Review the upgrade").click();
    await expect(page.getByRole("list", { name: "Changed values" })).toContainText(/resources\.cpuRequest\s*3\s*4/);
    await expect(page.getByRole("dialog")).toContainText("Pods are replaced in Deployment chat");
    await inspect(page, "upgrade-review");
    await confirm(page, "Upgrade");
    await link(page, "History").click();
    await expect(page.getByRole("listitem", { name: "Revision 2" })).toContainText("Deployed");
  });

  await test.step("rolls back", async () => {
    await button(page, "Roll back to revision 1").click();
    await expect(page.getByRole("dialog")).toContainText(/resources\.cpuRequest\s*4\s*3/);
    await confirm(page, "Roll back");
    await expect(page.getByRole("listitem", { name: "Revision 3" })).toContainText("Deployed");
    await link(page, "Values").click();
    await page.getByLabel("Search values").fill("cpuRequest");
    await expect(page.getByRole("row", { name: "resources.cpuRequest" })).toContainText(/3\s*your values/);
  });

  await test.step("stops, resumes and uninstalls", async () => {
    await button(page, "Stop").click();
    await confirm(page, "Stop");
    await button(page, "Resume").click();
    await confirm(page, "Resume");
    await expect(deployed).toBeVisible();
    await button(page, "Uninstall").click();
    await page.getByLabel("Type chat to confirm").fill("chat");
    await confirm(page, "Uninstall");
    await expect(heading(page, workspace)).toBeVisible();
    await expect(page.getByText("Nothing runs here yet")).toBeVisible();
  });
});

test("a failing pod is explained, and its log can be read", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("crash"));
  await signIn(page, await admin.member(workspace, "deployer"), `/workspaces/${workspace}/deploy?chart=charts/web-app&view=yaml`);
  await page.getByRole("textbox", { name: "Your values" }).fill("replicas: 1\npodAnnotations: {sandbox.berth.sh/state: crash-loop}\n");
  await button(page, "Deploy").click();
  await expect(page.getByRole("alert").filter({ hasText: "Install failed" })).toBeVisible();
  await expect(page.getByRole("region", { name: "Diagnosis" }).getByRole("listitem").first()).toContainText("run/crash-loop");
  await expect(page.getByRole("table", { name: "Pods" })).toContainText("CrashLoopBackOff");
  await inspect(page, "instance-failed");

  await link(page, "Read the log").click();
  await expect(page.getByLabel("Before the last restart")).toBeChecked();
  await expect(page.getByRole("log")).toContainText(/error|fatal/i);
});

test("an instance that breaks after it came up shows so in the list, and leads to the value at fault", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("later"));
  await admin.deploy(workspace, { name: "chat", chart: "charts/vllm-serve", valuesYaml: "resources:\n  memoryLimit: 2Gi\n" });
  await signIn(page, await admin.member(workspace, "deployer"));
  const row = page.getByRole("row", { name: "chat" });
  await expect(row).toContainText(/Deployed.*Healthy.*1 of 1 pod ready.*8 CPUs · 2 GiB · 1 GPU/);

  const { namespace } = await admin.instance(workspace, "chat");
  kubectl(["annotate", "pods", "--all", "--namespace", namespace, "sandbox.berth.sh/state=out-of-memory"]);
  await expect(row).toContainText(/Degraded.*0 of 1 pod ready/);
  await page.getByLabel("Health").selectOption("healthy");
  await expect(page.getByText("No instance matches")).toBeVisible();
  await page.getByLabel("Health").selectOption("degraded");
  await link(page, "chat").click();
  await expect(page.getByText("Deployment chat has a container that keeps ending")).toBeVisible();
  await button(page, "resources.memoryLimit: 2Gi").click();
  await expect(page.getByRole("textbox", { name: "Memory", exact: true })).toBeFocused();
});

test("health that the server or the page cannot refresh is shown as stale, and never as healthy", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("stale"));
  await admin.deploy(workspace, { name: "shop", chart: "charts/web-app" });
  await signIn(page, await admin.member(workspace, "viewer"));
  const row = page.getByRole("row", { name: "shop" });
  await expect(row).toContainText("Healthy");
  // The server hangs.
  await page.route("**/instances?*", () => undefined);
  await expect(row).toContainText("Stale, was healthy", { timeout: 30_000 });
  await expect(row).not.toContainText("ready");

  await page.route("**/api/v1/workspaces/*/instances/shop", async (route) => {
    const instance = (await (await route.fetch()).json()) as { health: object };
    const stale = { state: "unknown", stale: true, lastState: "degraded", reason: "Berth cannot see its cluster at present" };
    await route.fulfill({ json: { ...instance, health: { ...instance.health, ...stale } } });
  });
  await link(page, "shop").click();
  await expect(page.getByRole("status").filter({ hasText: "Its health is stale" })).toContainText("It was degraded");
  await inspect(page, "instance-stale");
});
