import { button, confirm, expect, heading, inspect, link, signIn, signOut, submitSignIn, test, unique } from "./fixtures";
import { password } from "./server";

test("an open page follows its user's role, and keeps nothing that the role may not see", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("role"));
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app", values: { env: { GREETING: "for-deployers" } } });
  const user = await admin.member(workspace, "deployer");
  const member = `/workspaces/${workspace}/members/${user}`;
  const main = page.getByRole("main");
  await signIn(page, user, `/workspaces/${workspace}/instances/site/values`);
  await expect(main).toContainText("for-deployers");

  await test.step("a demotion empties the page, before any new answer comes", async () => {
    let release: () => void = () => undefined;
    const held = new Promise<void>((resolve) => (release = resolve));
    await page.route("**/api/v1/workspaces/**", (route) => held.then(() => route.continue()));
    await admin.call("PUT", member, { role: "viewer" });
    await expect(main).not.toContainText("for-deployers");
    release();
    await expect(main).toContainText("env.GREETING");
    await expect(main).not.toContainText("for-deployers");
    await expect(link(page, "Secrets")).toBeHidden();
    await expect(link(page, "Upgrade")).toBeHidden();
  });

  await test.step("a promotion fills it, and closes no dialog", async () => {
    await admin.call("PUT", member, { role: "deployer" });
    await expect(main).toContainText("for-deployers");
    await link(page, "Access").click();
    await button(page, "New token").click();
    await page.getByLabel("Name").fill("half-typed");
    await admin.call("PUT", member, { role: "owner" });
    await page.waitForResponse(async (answer) => answer.url().endsWith(workspace) && (await answer.text()).includes('"owner"'));
    await expect(page.getByLabel("Name")).toHaveValue("half-typed");
    await button(page, "Create").click();
    await button(page, "Done").click();
  });

  await test.step("an owner steps down, and a page that they saw earlier has left the cache", async () => {
    await admin.member(workspace, "owner");
    await link(page, "Members").click();
    await button(page, `Change role of ${user}`).click();
    await page.getByRole("radio", { name: "Viewer" }).check();
    await confirm(page, "Save");
    await expect(button(page, "Add member")).toBeHidden();
    await page.route("**/instances/site/values", () => undefined);
    await page.evaluate(() => history.go(-2));
    await expect(heading(page, "site")).toBeVisible();
    await expect(main.getByRole("status", { name: "Loading" })).toBeVisible();
    await expect(main).not.toContainText("for-deployers");
  });

  await test.step("a removal, and admin rights that come and go", async () => {
    await admin.call("DELETE", member);
    await expect(heading(page, "No such workspace")).toBeVisible();
    await expect(page.getByRole("navigation", { name: "Workspace" })).toBeHidden();
    await admin.call("PATCH", `/users/${user}`, { admin: true });
    await link(page, "Users").click();
    await expect(page.getByRole("table", { name: "Users" })).toBeVisible();
    await admin.call("PATCH", `/users/${user}`, { admin: false });
    await expect(heading(page, "Access denied")).toBeVisible();
    await expect(page.getByRole("navigation")).toHaveCount(0);
  });
});

test("a loss of rights that leaves the open page as it is keeps what is being typed", async ({ page, admin }) => {
  const [workspace, other] = [await admin.workspace(unique("stay")), await admin.workspace(unique("lose"))];
  const user = await admin.member(workspace, "deployer");
  await admin.call("PUT", `/workspaces/${other}/members/${user}`, { role: "deployer" });
  await admin.call("PATCH", `/users/${user}`, { admin: true });
  await signIn(page, user, `/workspaces/${workspace}/secrets`);
  await button(page, "Add Secret").click();
  await page.getByLabel("Name").fill("half-typed");
  const adminLinks = page.locator('a[href="/admin/users"]');
  const otherInList = page.locator("option", { hasText: other });
  await expect(adminLinks).toHaveCount(1);

  await admin.call("PATCH", `/users/${user}`, { admin: false });
  await expect(adminLinks).toHaveCount(0);
  await expect(page.getByLabel("Name")).toHaveValue("half-typed");
  await expect(otherInList).toHaveCount(1);
  await admin.call("DELETE", `/workspaces/${other}/members/${user}`);
  await expect(otherInList).toHaveCount(0);
  await page.getByRole("textbox", { name: "Value" }).fill("the rest");
  await confirm(page, "Save");
  await expect(page.getByRole("row", { name: "half-typed" })).toBeVisible();
});

test("sign-in says why the session ended", async ({ page, admin, context, request }) => {
  const user = unique("why");
  await admin.call("POST", "/users", { username: user, password });
  await page.goto("/sign-in?ended=password-reset&error=Call+555");
  await expect(heading(page, "Sign in")).toBeVisible();
  await expect(page.getByRole("main")).not.toContainText(/reset|555/);

  await submitSignIn(page, user);
  const second = await context.newPage();
  await second.goto("/account");
  await expect(heading(second, user)).toBeVisible();
  await signOut(page);
  for (const tab of [page, second]) await expect(tab.getByText("You have signed out.")).toBeVisible();
  await second.close();

  await submitSignIn(page, user);
  await request.post("/api/v1/auth/login", { data: { username: user, password } });
  await request.put("/api/v1/me/password", { data: { currentPassword: password, password } });
  await expect(page.getByText("Your password was changed")).toBeVisible();
  await inspect(page, "sign-in-reason");

  await submitSignIn(page, user);
  await admin.call("PATCH", `/users/${user}`, { disabled: true });
  await expect(page.getByText("an admin disabled your account")).toBeVisible();
  await page.reload();
  await expect(page.getByText("an admin disabled your account")).toBeVisible();
});
