// A guarantee changes the whole cluster, so this has a sandbox to itself, with the real Kueue and a real Prometheus.
import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { button, confirm, expect, inspect, link, settledCheck, signIn, test, type Admin } from "./fixtures";
import { typeValues } from "./objects";
import { kubectl } from "./server";

const [chart, teams] = ["charts/vllm-serve", ["vision", "speech", "language"]];
const model = (replicas: number) => ({ replicas, resources: { cpuRequest: 1, gpuLimit: 4, gpuMem: 1000 } });
const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

async function arrange(admin: Admin) {
  const sandbox = process.env.BERTH_TEST_SANDBOX ?? "";
  const { ports } = JSON.parse(readFileSync(`${sandbox}/sandbox.json`, "utf8")) as { ports: { registry: number } };
  await admin.call("POST", "/clusters", { name: "sandbox", kubeconfig: readFileSync(`${sandbox}/kubeconfig`, "utf8") });
  await admin.call("POST", "/registries", { name: "charts", url: `oci://127.0.0.1:${ports.registry}/charts`, plainHttp: true });
  const quota = { "requests.cpu": "16", "requests.memory": "128Gi", "requests.nvidia.com/gpu": "8", "requests.nvidia.com/gpumem": "81920" };
  for (const name of teams) {
    await admin.call("POST", "/workspaces", { name });
    await admin.call("PUT", `/workspaces/${name}/bindings/sandbox`, { quota });
    await admin.member(name, "deployer", `${name}-dev`);
  }
}

async function as(page: Page, username: string, address: string) {
  await page.goto("about:blank");
  await page.context().clearCookies();
  await signIn(page, username, address);
}

async function draft(page: Page, team: string, values: object) {
  await as(page, `${team}-dev`, `/workspaces/${team}/deploy?chart=${chart}&view=yaml`);
  await typeValues(page, values);
}

const instanceOf = (team: string) => `/workspaces/${team}/instances/vllm-serve`;

test.describe.configure({ mode: "serial" });

test("a team waits in line for the cards that another holds", async ({ page, admin }) => {
  await arrange(admin);
  await admin.deploy("vision", { name: "vllm-serve", chart, values: model(2), lifetime: "2h" });
  const main = page.getByRole("main");

  await test.step("what could never fit is not offered a wait", async () => {
    await draft(page, "speech", { resources: { ...model(1).resources, gpuLimit: 5 } });
    await expect(settledCheck(page)).toContainText("problem to solve first");
    await expect(button(page, "Deploy when there is room")).toBeHidden();
  });

  await test.step("what lacks only room is, and hears when cards come back", async () => {
    await admin.call("POST", "/workspaces/language/instances", { name: "vllm-serve", chart, values: model(1), whenFree: true });
    await typeValues(page, model(1));
    await expect(settledCheck(page)).toContainText(/Second in line.*8 GPUs come back at \d/);
    await inspect(page, "line-offer");
    await button(page, "Deploy when there is room").click();
    await inspect(page, "line-dialog");
    await confirm(page, "Wait in line");
    await expect(main).toContainText(/Install waits for room\s*Second in line.*8 GPUs come back at \d.*gives up in 24 hours/);
    await expect(main).not.toContainText(/vision|language/);
    await inspect(page, "line-waiting");
  });

  await test.step("it moves up when the one ahead leaves, and starts by itself", async () => {
    await admin.call("DELETE", instanceOf("language"));
    await expect(main).toContainText("First in line");
    await link(page, "speech").first().click();
    await expect(page.getByRole("row", { name: "vllm-serve" })).toContainText(/No. 1 in line\s*Queued/);
    await admin.call("POST", `${instanceOf("vision")}/stop`);
    await expect(page.getByRole("row", { name: "vllm-serve" })).toContainText(/Deployed\s*Healthy.*4 GPUs, no data/);
  });

  await test.step("a resume waits too, and leaves the line as it was", async () => {
    await as(page, "vision-dev", instanceOf("vision"));
    await button(page, "Resume").click();
    await page.getByRole("dialog").getByRole("button", { name: "Resume" }).click();
    await page.getByLabel("Resume when there is room").check();
    await confirm(page, "Resume");
    await expect(main).toContainText(/Resume waits for room\s*First in line/);
    await button(page, "Leave the line").click();
    await confirm(page, "Leave the line");
    await expect(main).toContainText("Resume did not start");
    await expect(button(page, "Resume")).toBeVisible();
    expect(await admin.instance("vision", "vllm-serve")).toMatchObject({ status: "stopped", revision: 1 });
  });
  await admin.call("DELETE", instanceOf("speech"));
  await expect.poll(() => admin.call("GET", "/workspaces/speech/instances")).toMatchObject({ items: [] });
});

test("a team borrows guaranteed cards, and their owner gets them back", async ({ page, admin }) => {
  await test.step("an admin guarantees no more than there is, and sets prices", async () => {
    await as(page, "admin", "/admin/workspaces/vision");
    await page.getByLabel("Guaranteed GPUs").fill("4");
    await button(page, "Save").click();
    await expect(page.getByText("Saved")).toBeVisible();
    await page.goto("/admin/workspaces/language");
    await page.getByLabel("Guaranteed GPUs").fill("5");
    await expect(page.getByLabel("Guaranteed GPUs")).toHaveAccessibleDescription(/5 GPUs cannot be guaranteed/);
    await inspect(page, "guarantee");
    await page.getByLabel("Guaranteed GPUs").fill("4");
    await button(page, "Save").click();
    await expect(page.getByText("Saved")).toBeVisible();

    await page.goto("/admin/clusters");
    await button(page, "Prices of sandbox").click();
    await page.getByLabel("Currency").fill("EUR");
    await page.getByLabel("One CPU").fill("0.5");
    await page.getByLabel("One GiB of memory").fill("0");
    await page.getByLabel(/^One (?!CPU|GiB)/).fill("2");
    await inspect(page, "prices");
    await confirm(page, "Save");
  });

  await test.step("the check says what is borrowed, and what it costs", async () => {
    await draft(page, "speech", model(2));
    await expect(settledCheck(page)).toContainText("runs on 8 borrowed GPUs, and may be interrupted");
    // A day of 8 GPUs at 2, and of 2 CPUs at 0.5.
    await expect(page.getByRole("group", { name: "Cost" })).toContainText("408.00 EUR a day");
    await inspect(page, "borrow-check");
    await button(page, "Deploy").click();
    await expect(page.getByText("Every workload is ready")).toBeVisible();
    await expect(region(page, "GPUs")).toContainText(/Borrowed\s*8/);
  });

  await test.step("the owner is told that it takes cards back, and runs", async () => {
    await draft(page, "language", model(1));
    await expect(settledCheck(page)).toContainText(/4 GPUs back from a borrower/);
    await expect(settledCheck(page)).not.toContainText("speech");
    await button(page, "Deploy").click();
    await expect(page.getByText("Every workload is ready")).toBeVisible();
    await link(page, "Capacity").click();
    const picture = region(page, "How the GPUs are shared");
    await expect(picture).toContainText(/language\s*4 guaranteed, 4 held/);
    await expect(picture).toContainText(/Other workspaces\s*4 guaranteed, 4 held, 4 borrowed, .*4 waiting/);
    await inspect(page, "sharing");
  });

  await test.step("the borrower is queued, and starts again by itself", async () => {
    await as(page, "speech-dev", instanceOf("speech"));
    await expect(page.getByRole("main")).toContainText(/Queued, interrupted.*borrowed GPUs were taken back/);
    await inspect(page, "interrupted");
    await admin.call("POST", `${instanceOf("language")}/stop`);
    await expect(page.getByText("Every workload is ready")).toBeVisible();
  });
});

test("idle cards are announced, kept and given back, and their use is accounted for", async ({ page, admin }) => {
  await test.step("an admin names the Prometheus, and sets a limit", async () => {
    await as(page, "admin", "/admin/clusters");
    await button(page, "Prometheus of sandbox").click();
    await page.getByLabel("URL").fill(process.env.BERTH_SANDBOX_PROMETHEUS ?? "");
    await inspect(page, "prometheus");
    await confirm(page, "Try and save");
    await page.goto("/admin/workspaces/speech");
    await button(page, "Lifetimes and description").click();
    await page.getByLabel("Idle limit").selectOption("2 hours");
    await confirm(page, "Save");
    await expect(page.getByText("The idle limit is 2 hours.")).toBeVisible();
  });

  await test.step("a deployer sees the real use, and keeps what is announced", async () => {
    await as(page, "speech-dev", instanceOf("speech"));
    await expect(region(page, "GPUs")).toContainText(/Held\s*8.*Really used\s*\d\d%/);
    kubectl(["annotate", "pods", "--all", "--namespace=speech", "sandbox.berth.sh/gpu-use=0"]);
    await admin.call("PUT", "/workspaces/speech", { idleLimitSeconds: 20 });
    await expect(page.getByRole("main")).toContainText("will be stopped in under a minute, because its GPUs are idle");
    await button(page, "Keep: vllm-serve").click();
    await confirm(page, "Keep");
    await expect(region(page, "GPUs")).toContainText("Kept until");
    await inspect(page, "kept");
  });

  await test.step("once it is kept no longer, it is stopped", async () => {
    // Usage is sampled once a minute.
    await expect.poll(async () => JSON.stringify(await admin.call("GET", "/usage?workspace=speech"))).toContain("EUR");
    await admin.call("PUT", "/workspaces/speech", { idleLimitSeconds: 10 });
    await button(page, "Keep: vllm-serve").click();
    await page.getByLabel("Time from now").selectOption("No longer");
    await confirm(page, "Keep");
    await expect(page.getByRole("main")).toContainText(/Stopped because its GPUs were idle.*its data is kept/);
  });

  await test.step("usage is by instance, deployer and type", async () => {
    await link(page, "Usage").click();
    await expect(page.getByRole("row", { name: "vllm-serve" })).toContainText(/\d EUR/);
    await page.getByLabel("Divide by").selectOption("deployer");
    await expect(page.getByRole("row", { name: "speech-dev" })).toContainText(/\d EUR/);
    await page.getByLabel("Divide by").selectOption("accelerator");
    await expect(page.getByRole("row", { name: /nvidia/i })).toContainText(/\d EUR/);
    await inspect(page, "usage-cost");
  });
});
