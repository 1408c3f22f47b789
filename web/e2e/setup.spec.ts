import { readFileSync } from "node:fs";
import { button, confirm, expect, heading, inspect, signIn, test, unique } from "./fixtures";

const sandbox = process.env.BERTH_TEST_SANDBOX ?? "";

test("an empty server leads its admin through cluster, registry and workspace", async ({ page }) => {
  await signIn(page, "admin");
  await expect(heading(page, "Welcome to Berth")).toBeVisible();
  await inspect(page, "setup");

  await button(page, "Add cluster").click();
  await page.getByLabel("Name").fill("sandbox");
  await page.getByLabel("Kubeconfig").fill("this: [is not one");
  await expect(page.getByLabel("Kubeconfig")).toHaveAttribute("aria-invalid", "true");
  // As PowerShell saves it: UTF-16 with a byte order mark.
  const buffer = Buffer.from(`\ufeff${readFileSync(`${sandbox}/kubeconfig`, "utf8").replaceAll("\n", "\r\n")}`, "utf16le");
  await page.locator("input[type=file]").setInputFiles({ name: "config", mimeType: "text/plain", buffer });
  await expect(page.getByLabel("Context")).toBeVisible();
  await button(page, "Test the connection").click();
  await expect(page.getByText(/Connected to Kubernetes v1\./)).toBeVisible();
  await inspect(page, "add-cluster");
  await confirm(page, "Add");

  const { ports } = JSON.parse(readFileSync(`${sandbox}/sandbox.json`, "utf8")) as { ports: { registry: number } };
  await button(page, "Add registry").click();
  await page.getByLabel("Name", { exact: true }).fill("charts");
  await page.getByLabel("URL").fill("charts");
  await button(page, "Add").click();
  await expect(page.getByLabel("URL")).toHaveAccessibleDescription(/registry's URL is oci:/);
  await expect(page.getByLabel("URL")).toBeFocused();
  await inspect(page, "add-registry");
  await page.getByLabel("URL").fill(`oci://127.0.0.1:${ports.registry}/charts`);
  await page.getByLabel("Reach it without TLS").check();
  await confirm(page, "Add");

  await button(page, "New workspace").click();
  await page.getByLabel("Name").fill(unique("first"));
  await confirm(page, "Create");
  await button(page, "Save").click();
  await expect(page.getByText("Saved")).toBeVisible();
});
