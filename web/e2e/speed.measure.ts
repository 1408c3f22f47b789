// "npm run measure" prints the figures of docs/performance.md. They depend on the machine, so none is a test.
import type { Page } from "@playwright/test";
import { expect, link, settledCheck, signIn, test, unique } from "./fixtures";
import { crowdedWorkspace, longChart } from "./large";
import { serveChart } from "./repository";

/** Prints how long an action takes, and how much of that the page's thread works. Only the second holds on a busy machine. */
async function measure(page: Page, what: string, runs: number, act: (run: number) => Promise<unknown>) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  const worked = async () =>
    1000 * ((await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "ThreadTime")?.value ?? NaN);
  const loadedAt = () => page.evaluate(() => performance.timeOrigin);
  const [elapsed, work]: [number[], number[]] = [[], []];
  for (let run = 1; run <= runs; run++) {
    // A check that the run before has started would compete with this one.
    if (what.startsWith("open")) await expect(page.locator("[aria-label=Check][aria-busy=true]")).toHaveCount(0);
    const [loaded, before, start] = [await loadedAt(), await worked(), performance.now()];
    await act(run);
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
    elapsed.push(performance.now() - start);
    // The count starts again with each document.
    work.push((await worked()) - ((await loadedAt()) === loaded ? before : 0));
  }
  const median = (times: number[]) => Math.round(times.sort((a, b) => a - b)[runs >> 1] ?? NaN);
  console.log(`${what}: ${median(elapsed)} ms elapsed, ${median(work)} ms of work (medians of ${runs})`);
}

/** Waits by an observer, since polling would count as the page's work. */
function shown(page: Page, text: string) {
  return page.evaluate(
    (text) =>
      new Promise<void>((done) => {
        const observer = new MutationObserver(look);
        function look() {
          if (!document.querySelector("main")?.textContent.includes(text)) return;
          observer.disconnect();
          done();
        }
        observer.observe(document, { childList: true, subtree: true });
        look();
      }),
    text,
  );
}

const open = (page: Page, address: string, text: string) => page.goto(address, { waitUntil: "commit" }).then(() => shown(page, text));

test("5,000 lines of values, in the chart and in the document", async ({ page, admin }) => {
  const [registry, workspace] = [unique("long"), await admin.workspace(unique("long"))];
  await admin.call("POST", "/registries", { name: registry, url: await serveChart("long", "", longChart) });
  const address = `/workspaces/${workspace}/deploy?chart=${registry}/long`;
  await signIn(page, "admin", `${address}&view=yaml`);
  const buffer = Buffer.from(longChart["values.yaml"]);
  await page.locator("input[type=file]").setInputFiles({ name: "values.yaml", mimeType: "text/plain", buffer });
  await shown(page, "part1:");

  await measure(page, "open the editor", 9, () => open(page, `${address}&view=yaml`, "part1:"));
  await expect(settledCheck(page)).toBeVisible();
  await page.getByRole("textbox", { name: "Your values" }).press("ControlOrMeta+End");
  await page.keyboard.press("ArrowLeft");
  await measure(page, "a key in the editor", 41, () => page.keyboard.press("a"));

  await measure(page, "open the form", 9, () => open(page, address, "The size of part 1"));
  await expect(settledCheck(page)).toBeVisible();
  // Finding a field by its label takes seconds of the page's thread, so it is done first.
  await page.getByLabel("Label", { exact: true }).first().focus();
  await measure(page, "a key in a field", 41, () => page.keyboard.press("a"));
  await measure(page, "a key, and leaving the field", 5, async () => {
    for (const key of ["a", "Tab", "Shift+Tab"]) await page.keyboard.press(key);
  });
});

// It comes last, since the server then works for a while to find that the copied instances have no releases.
test("5,000 instances", async ({ page, admin }) => {
  const address = `/workspaces/${await crowdedWorkspace(admin)}`;
  await signIn(page, "admin", address);
  await measure(page, "open the workspace", 9, () => open(page, address, "app-0049"));
  const name = (n: number) => `app-${String(n).padStart(4, "0")}`;
  await link(page, "Next").focus();
  await measure(page, "next page", 9, (run) => page.keyboard.press("Enter").then(() => shown(page, name(run * 50))));
  const search = (text: string) =>
    page
      .getByLabel("Search instances")
      .fill(text)
      .then(() => shown(page, text));
  await measure(page, "search", 9, (run) => search(name(4990 + run)));
});
