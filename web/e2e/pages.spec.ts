import { button, expect, inspect, signIn, test } from "./fixtures";

const root = "/workspaces/research";

test.beforeAll(async ({ admin }) => {
  test.setTimeout(600_000);
  await admin.workspace("research", { description: "Language models and their tools" });
  await admin.member("research", "owner", "ada");
  await admin.member("research", "viewer", "grace");
  await admin.call("PUT", `${root}/bindings/sandbox/secrets/hugging-face`, { data: { token: "none" } });
  await admin.call("PUT", "/presets/small?chart=charts/vllm-serve", {
    description: "Up to 3B parameters",
    valuesYaml: "resources:\n  cpuRequest: 2\n",
  });
  await Promise.all([
    admin.deploy("research", { name: "embeddings", chart: "charts/vllm-serve", preset: "small", lifetime: "5h" }),
    admin.deploy("research", { name: "vectors", chart: "charts/postgres" }),
    admin.deploy("research", { name: "notebook", chart: "charts/web-app" }),
  ]);
  await admin.deploy("research", { name: "embeddings", valuesYaml: "resources:\n  cpuRequest: 3\n", baseRevision: 1 });
});

/** Each page's address, and a text that shows once its data has. */
const pages: Record<string, [string, string]> = {
  workspace: [root, "vectors"],
  catalog: [`${root}/catalog`, "postgres"],
  chart: [`${root}/catalog/charts/vllm-serve`, "Up to 3B"],
  "deploy-defaults": [`${root}/deploy?chart=charts/postgres&view=defaults`, "Will run"],
  instance: [`${root}/instances/embeddings`, "Running"],
  "instance-logs": [`${root}/instances/embeddings/logs`, "Following"],
  "instance-events": [`${root}/instances/embeddings/events`, "Scheduled"],
  "instance-values": [`${root}/instances/embeddings/values`, "your values"],
  "instance-history": [`${root}/instances/embeddings/history`, "Roll back"],
  capacity: [`${root}/capacity`, "gpu-1"],
  usage: [`${root}/usage`, "Download CSV"],
  members: [`${root}/members`, "grace"],
  volumes: [`${root}/volumes`, "data-vectors-0"],
  secrets: [`${root}/secrets`, "hugging-face"],
  access: [`${root}/access`, "No tokens"],
  account: ["/account", "No tokens"],
  "admin-workspaces": ["/admin/workspaces", "research"],
  "admin-users": ["/admin/users", "grace"],
  "admin-clusters": ["/admin/clusters", "Healthy"],
  "admin-cluster": ["/admin/clusters/sandbox", "research"],
  "admin-registries": ["/admin/registries", "oci://"],
  "admin-presets": ["/admin/presets?chart=charts/vllm-serve", "Up to 3B"],
  "admin-audit": ["/admin/audit?workspace=research", "put-member"],
  "admin-webhook": ["/admin/webhook", "No webhook"],
  "not-found": ["/nowhere", "Page not found"],
};

test("every page passes axe and fits, in both themes and widths", async ({ page }) => {
  test.slow();
  await signIn(page, "ada", `${root}/deploy?chart=charts/vllm-serve`);
  await page.getByLabel("Name", { exact: true }).fill("chat");
  await page.getByRole("textbox", { name: "CPUs" }).fill("12");
  await page.getByRole("textbox", { name: "CPUs" }).blur();
  await expect(button(page, "Apply the fix")).toBeEnabled();
  await inspect(page, "deploy");

  await page.context().clearCookies();
  await signIn(page, "admin");
  for (const [name, [address, landmark]] of Object.entries(pages)) {
    await page.goto(address);
    await expect.soft(page.getByRole("main"), name).toContainText(landmark);
    await inspect(page, name);
  }

  await page.setViewportSize({ width: 390, height: 900 });
  await button(page, "Menu").click();
  await inspect(page, "menu");
  await page.getByRole("dialog").getByRole("link", { name: "Catalog" }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
});
