import { readFileSync } from "node:fs";
import { button, confirm, expect, inspect, link, settledCheck, signIn, test, unique } from "./fixtures";
import { serveChart } from "./repository";

const storeFile = (path: string) => [path, readFileSync(`../internal/server/lifecycle/testdata/store/${path}`, "utf8")] as const;

test("no volume goes before the user has seen which, and has agreed", async ({ page, admin }) => {
  const [workspace, registry] = [await admin.workspace(unique("data")), unique("stores")];
  const url = await serveChart("store", "Keeps data", Object.fromEntries(["values.yaml", "templates/store.yaml"].map(storeFile)));
  await admin.call("POST", "/registries", { name: registry, url });
  await admin.deploy(workspace, { name: "a", chart: `${registry}/store`, valuesYaml: "claim: old\n" });
  await signIn(page, await admin.member(workspace, "deployer"), `/workspaces/${workspace}/instances/a/upgrade?view=yaml`);
  const dialog = page.getByRole("dialog");
  const stake = dialog.getByRole("region", { name: "Data at stake" });

  await test.step("an upgrade waits for consent", async () => {
    const editor = page.getByRole("textbox", { name: "Your values" });
    await editor.press("ControlOrMeta+a");
    await editor.press("Delete");
    await editor.fill("claim: new\n");
    await expect(settledCheck(page)).toContainText("Will run, but loses data");
    await button(page, "Review the upgrade").click();
    await expect(stake).toContainText("a-old (1Gi)");
    await inspect(page, "upgrade-consent");
    await button(page, "Upgrade").click();
    await expect(page.getByLabel("I accept this loss")).toBeFocused();
    expect((await admin.instance(workspace, "a")).operation.kind).toBe("install");
    await page.getByLabel("I accept this loss").check();
    await confirm(page, "Upgrade");
  });

  await test.step("so does a rollback", async () => {
    await link(page, "History").click();
    await button(page, "Roll back to revision 1").click();
    await expect(stake).toContainText("a-new (1Gi)");
    await page.getByLabel("I accept this loss").check();
    await confirm(page, "Roll back");
    await expect(page.getByRole("listitem", { name: "Revision 3" })).toContainText("Deployed");
  });

  await test.step("an uninstall keeps the volume, until it is deleted", async () => {
    await button(page, "Uninstall").click();
    await expect(dialog).toContainText(/Its volumes are kept\s*a-old \(1Gi\)\./);
    await inspect(page, "uninstall");
    await page.getByLabel("Type a to confirm").fill("a");
    await confirm(page, "Uninstall");
    await expect(page.getByText("Nothing runs here yet")).toBeVisible();
    await link(page, "Volumes").click();
    await expect(page.getByRole("row", { name: "a-old" })).toContainText(/1Gi\s*Kept.*a \(store 1\.0\.0\)/);
    await button(page, "Delete a-old").click();
    await page.getByLabel("Type a-old to confirm").fill("a-old");
    await confirm(page, "Delete");
    await expect(page.getByText("No volumes")).toBeVisible();
  });

  await test.step("or deletes it when asked", async () => {
    await admin.deploy(workspace, { name: "b", chart: `${registry}/store`, valuesYaml: "set: db\n" });
    await page.goto(`/workspaces/${workspace}/instances/b`);
    await button(page, "Uninstall").click();
    await page.getByLabel("Delete its volumes too").check();
    await expect(dialog).toContainText(/lost for good\s*data-b-db-0 \(1Gi\)/);
    await page.getByLabel("Type b to confirm").fill("b");
    await confirm(page, "Uninstall");
    await expect(page.getByText("Nothing runs here yet")).toBeVisible();
    await link(page, "Volumes").click();
    await expect(page.getByText("No volumes")).toBeVisible();
  });
  await admin.call("DELETE", `/registries/${registry}`);
});
