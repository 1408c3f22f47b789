import type { Page } from "@playwright/test";
import { button, confirm, expect, inspect, signIn, test, unique } from "./fixtures";
import { password } from "./server";

/** No table reaches beyond its card, and no short word is broken for a long name's sake. */
async function expectUncrushed(page: Page, word: string) {
  for (const width of [390, 800, 1360]) {
    await page.setViewportSize({ width, height: 900 });
    const table = page.getByRole("table");
    expect(await table.evaluate((element) => element.scrollWidth - (element.parentElement?.clientWidth ?? 0))).toBeLessThanOrEqual(0);
    expect((await table.getByText(word, { exact: true }).first().boundingBox())?.height).toBeLessThan(30);
  }
}

test("the audit log finds what concerns a name, says what changed, and bears long names", async ({ page, admin, request }) => {
  const workspace = await admin.workspace(unique("w".repeat(53)));
  const user = await admin.member(workspace, "viewer", unique("u".repeat(123)));
  await admin.call("PUT", `/workspaces/${workspace}/members/${user}`, { role: "deployer" });
  await admin.call("PUT", `/workspaces/${workspace}`, { lifetimeSeconds: 604_800 });
  await admin.call("PUT", `/workspaces/${workspace}/bindings/sandbox`, { quota: { "requests.cpu": "12", "requests.memory": "32Gi" } });
  await request.post("/api/v1/auth/login", { data: { username: user, password: "a guess" } });

  await signIn(page, "admin", `/admin/audit?workspace=${workspace}`);
  const table = page.getByRole("table");
  await expect(table).toContainText("create-workspace");
  await expect(table).toContainText("Memory in the quota: from 64 GiB to 32 GiB");
  await expect(table).toContainText("New instances stop after: from never to 7 days");
  await expect(table).toContainText(`Role in ${workspace}: from viewer to deployer`);
  await inspect(page, "audit-changes");

  await page.getByLabel("Workspace", { exact: true }).last().fill("");
  await page.getByLabel("User", { exact: true }).fill(user);
  await expect(table.getByRole("row")).toHaveText([
    /Action/,
    new RegExp(`A visitor, as ${user}`),
    /put-member/,
    /put-member/,
    /create-user/,
  ]);
  await inspect(page, "audit-user");
  await expectUncrushed(page, "put-member");
  await page.getByLabel("Action", { exact: true }).selectOption("put-member");
  await expect(table.getByRole("row")).toHaveCount(3);

  await page.goto(`/workspaces/${workspace}/members`);
  await expectUncrushed(page, "Change role");
  await inspect(page, "members-long");
  await page.goto("/admin/workspaces");
  await expectUncrushed(page, "Open");
});

test("users are searched, in their list and where one is chosen", async ({ page, admin }) => {
  const [workspace, stem] = [unique("find"), unique("zed")];
  await admin.call("POST", "/workspaces", { name: workspace });
  for (const username of [`${stem}-one`, `${stem}-two`]) await admin.call("POST", "/users", { username, password });
  await signIn(page, "admin", "/admin/users");
  await page.getByLabel("Search users").fill(stem.toUpperCase());
  await expect(page.getByRole("row")).toHaveText([/Username/, /-one/, /-two/]);
  await inspect(page, "users-search");
  await page.getByLabel("Search users").fill("%");
  await expect(page.getByText("No user matches")).toBeVisible();

  await page.goto(`/workspaces/${workspace}/members`);
  await button(page, "Add member").click();
  await page.getByLabel("Username").fill(`${stem}-t`);
  await expect(page.locator("datalist option")).toHaveText([`${stem}-two`]);
  await inspect(page, "add-member");
  await page.getByLabel("Username").fill(`${stem}-two`);
  await confirm(page, "Add");
  await expect(page.getByRole("row", { name: stem })).toContainText("deployer");
});
