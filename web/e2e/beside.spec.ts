import { button, confirm, expect, inspect, link, settledCheck, signIn, test, unique } from "./fixtures";
import { kubectl } from "./server";

const chart = "charts/web-app";

test("an upgrade applies only the preset that was reviewed", async ({ page, admin }) => {
  const [workspace, preset] = [await admin.workspace(unique("review")), unique("sized")];
  const setPreset = (replicas: number) => admin.call("PUT", `/presets/${preset}?chart=${chart}`, { valuesYaml: `replicas: ${replicas}\n` });
  await setPreset(1);
  await admin.deploy(workspace, { name: "site", chart, preset });
  await signIn(page, await admin.member(workspace, "deployer"), `/workspaces/${workspace}/instances/site/upgrade`);
  await expect(settledCheck(page)).toContainText("Will run");
  await button(page, "Review the upgrade").click();

  await setPreset(3);
  await button(page, "Upgrade").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText(`preset ${preset} has changed since this was reviewed`);
  await expect(dialog).toContainText("Deployment site");
  expect((await admin.instance(workspace, "site")).operation.kind).toBe("install");
  await inspect(page, "upgrade-changed");
  await button(page, "I have looked again").click();
  await confirm(page, "Upgrade");
  await expect.poll(async () => (await admin.instance(workspace, "site")).health.ready).toBe(3);
});

test("what is done beside Berth shows, with the way on from there", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("beside"));
  await admin.deploy(workspace, { name: "site", chart });
  const { namespace } = await admin.instance(workspace, "site");
  await signIn(page, await admin.member(workspace, "owner"), `/workspaces/${workspace}/instances/site`);

  // This is what a Helm program leaves that is killed during an uninstall.
  kubectl(["label", "secret", "sh.helm.release.v1.site.v1", "status=uninstalling", "--overwrite", "--namespace", namespace]);
  await expect(page.getByText("The Helm program is changing it")).toBeVisible();
  await button(page, "Take over").click();
  await inspect(page, "take-over");
  await button(page, "Cancel").click();

  kubectl(["delete", "secrets,deployments", "--all", "--namespace", namespace]);
  await expect(page.getByText("Removed outside Berth")).toBeVisible();
  await expect(button(page, "Stop")).toBeHidden();
  await inspect(page, "uninstalled");
  await link(page, "Install again").click();
  await expect(settledCheck(page)).toContainText("Will run");
});
