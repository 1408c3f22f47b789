import { button, expect, heading, inspect, link, signIn, submitSignIn, test, unique } from "./fixtures";

test("a viewer is denied the pages beyond their role, and offered no action", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("view"));
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app", values: { env: { API_KEY: "hunter2" } } });
  await signIn(page, await admin.member(workspace, "viewer"), "/admin/users");
  await inspect(page, "access-denied");

  const root = `/workspaces/${workspace}`;
  const denied = {
    admin: [
      "users",
      "workspaces",
      `workspaces/${workspace}`,
      "clusters",
      "registries",
      "presets",
      "audit",
      "usage",
      "webhook",
      "setup",
    ].map((name) => `/admin/${name}`),
    deployer: ["deploy?chart=charts/web-app", "secrets", "instances/site/upgrade", "instances/site/logs"].map((name) => `${root}/${name}`),
  };
  for (const [role, addresses] of Object.entries(denied)) {
    for (const address of addresses) {
      await page.goto(address);
      await expect(heading(page, "Access denied")).toBeVisible();
      await expect(page.getByRole("main")).toContainText(`needs the ${role} role`);
    }
  }

  const landmarks = {
    "": "site",
    "/instances/site": "Running",
    "/instances/site/values": "env.API_KEY",
    "/members": "viewer-",
    "/catalog": "web-app",
    "/access": "No tokens",
  };
  for (const [address, landmark] of Object.entries(landmarks)) {
    await page.goto(root + address);
    await expect(page.getByRole("main")).toContainText(landmark);
    await expect(page.getByRole("main")).not.toContainText("hunter2");
    await expect(
      page
        .locator("a, button")
        .filter({ hasText: /^\s*(Deploy|Upgrade|Stop|Uninstall|Add member|Remove|Secrets|Logs|Users|Download kubeconfig)\s*$/ }),
    ).toHaveCount(0);
  }

  await page.goto(`/workspaces/${await admin.workspace(unique("other"))}`);
  await expect(heading(page, "No such workspace")).toBeVisible();
});

test("the last owner goes only after a warning", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("own"));
  const owner = await admin.member(workspace, "owner");
  await signIn(page, "admin", `/workspaces/${workspace}/members`);
  await button(page, `Remove ${owner}`).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("button", { name: "Remove" }).click();
  await expect(dialog).toContainText(`is the last owner of ${workspace}`);
  await inspect(page, "last-owner");
  await dialog.getByLabel("Go on with no owner").check();
  await dialog.getByRole("button", { name: "Remove" }).click();
  await expect(page.getByText("No members yet")).toBeVisible();
});

test("a visitor comes back to where they were going, also when the session ends", async ({ page, context }) => {
  await page.goto("/admin/audit?outcome=denied");
  await expect(page.getByText("Sign in to open the page that you asked for.")).toBeVisible();
  await page.getByLabel("Username").fill("admin");
  await page.getByLabel("Password").fill("not the password");
  await button(page, "Sign in").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await inspect(page, "sign-in");
  await submitSignIn(page, "admin");
  await expect(page).toHaveURL("/admin/audit?outcome=denied");
  await expect(page.getByRole("row", { name: "login" }).first()).toContainText("denied");
  expect(await context.cookies()).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);

  await context.clearCookies();
  await expect(page.getByText("Your session has ended.")).toBeVisible();
  await submitSignIn(page, "admin");
  await expect(page).toHaveURL("/admin/audit?outcome=denied");

  await link(page, "Audit log").click();
  await button(page, "login").first().click();
  await expect(page.getByLabel("Action", { exact: true })).toHaveValue("login");
  await expect(page.getByRole("cell", { name: "/clusters" })).toHaveCount(0);
});

test("the first load, through sign-in to a workspace, is at most 250 kB", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("small"));
  const sizes: Promise<number>[] = [];
  page.on("requestfinished", (request) => sizes.push(request.sizes().then(({ responseBodySize }) => responseBodySize)));
  await signIn(page, await admin.member(workspace, "owner"));
  await expect(page.getByText("Nothing runs here yet")).toBeVisible();
  await page.evaluate(() => document.fonts.ready);
  const total = (await Promise.all(sizes)).reduce((sum, size) => sum + size);
  console.log(`first load: ${Math.round(total / 1000)} kB`);
  expect(total).toBeGreaterThan(50_000);
  expect(total).toBeLessThanOrEqual(250_000);
});
