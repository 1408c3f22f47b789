// "npm run measure" prints the figures of docs/console.md. They depend on the machine, so none is a test.
import type { Page } from "@playwright/test";
import { expect, link, settledCheck, signIn, test, unique } from "./fixtures";
import { crowdedWorkspace, longChart } from "./large";
import { serveChart } from "./repository";

function report(what: string, times: number[]) {
  const sorted = times.map(Math.round).sort((a, b) => a - b);
  console.log(`${what}: median ${String(sorted[sorted.length >> 1])} ms, worst ${String(sorted.at(-1))} ms, of ${sorted.length}`);
}

/** The page's clock at the first frame in which the text is there. */
async function drawn(page: Page, text: string) {
  const found = await page.waitForFunction((text) => document.querySelector("main")?.textContent.includes(text) && performance.now(), text);
  return Number(await found.jsonValue());
}

async function timed(page: Page, act: () => Promise<void>, text: string) {
  await page.evaluate(() => {
    for (const type of ["click", "input"])
      addEventListener(type, ({ timeStamp }) => performance.mark("act", { startTime: timeStamp }), true);
  });
  const [end] = await Promise.all([drawn(page, text), act()]);
  return end - (await page.evaluate(() => performance.getEntriesByName("act").at(-1)?.startTime ?? NaN));
}

/** From each key going down to the end of the next frame, at five keys a second. */
async function typing(page: Page, text: string) {
  const times = await page.evaluateHandle(() => {
    const times: number[] = [];
    const afterFrame = (then: () => void) => requestAnimationFrame(() => setTimeout(then));
    addEventListener("keydown", ({ timeStamp }) => afterFrame(() => times.push(performance.now() - timeStamp)), true);
    return times;
  });
  await page.keyboard.type(text, { delay: 200 });
  await expect(settledCheck(page)).toBeVisible();
  return times.jsonValue();
}

async function repeat(measure: (run: number) => Promise<number>) {
  const times = [];
  for (let run = 1; run <= 9; run++) times.push(await measure(run));
  return times;
}

test("5,000 instances", async ({ page, admin }) => {
  const address = `/workspaces/${await crowdedWorkspace(admin)}`;
  await signIn(page, "admin", address);
  report("open the workspace", await repeat(() => page.goto(address, { waitUntil: "commit" }).then(() => drawn(page, "app-0049"))));
  const name = (n: number) => `app-${String(n).padStart(4, "0")}`;
  report("next page", await repeat((run) => timed(page, () => link(page, "Next").click(), name(run * 50))));
  report("search", await repeat((run) => timed(page, () => page.getByLabel("Search instances").fill(name(4990 + run)), name(4990 + run))));
});

test("5,000 lines of values, in the chart and in the document", async ({ page, admin }) => {
  const [registry, workspace] = [unique("long"), await admin.workspace(unique("long"))];
  await admin.call("POST", "/registries", { name: registry, url: await serveChart("long", "", longChart) });
  const address = `/workspaces/${workspace}/deploy?chart=${registry}/long`;
  await signIn(page, "admin", `${address}&view=yaml`);
  const buffer = Buffer.from(longChart["values.yaml"]);
  await page.locator("input[type=file]").setInputFiles({ name: "values.yaml", mimeType: "text/plain", buffer });
  await drawn(page, "part1:");
  const reopen = (view: string, text: string) => page.goto(address + view, { waitUntil: "commit" }).then(() => drawn(page, text));
  const words = "fortylettersandnoneofthemmeananythingatall".slice(0, 40);

  report("open the editor", await repeat(() => reopen("&view=yaml", "part1:")));
  await expect(settledCheck(page)).toBeVisible();
  await page.getByRole("textbox", { name: "Your values" }).press("ControlOrMeta+End");
  await page.keyboard.press("ArrowLeft");
  report("a key in the editor", await typing(page, words));

  report("open the form", await repeat(() => reopen("", "The size of part 1")));
  await expect(settledCheck(page)).toBeVisible();
  await page.getByRole("group", { name: "Part1", exact: true }).getByRole("textbox", { name: "Label" }).click();
  report("a key in the form", await typing(page, words));
});
