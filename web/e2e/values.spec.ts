import type { Page } from "@playwright/test";
import { button, expect, inspect, link, settledCheck, signIn, test, unique, type Admin } from "./fixtures";
import { serveChart } from "./repository";

const field = (page: Page, name: string) => page.getByRole("textbox", { name, exact: true });

/** Opens the deploy page on a values file. It gives a way to read the document as the last check was sent it. */
async function open(page: Page, admin: Admin, chart: string, text = "") {
  const workspace = await admin.workspace(unique("values"));
  let sent: unknown;
  page.on("request", (request) => {
    if (request.url().endsWith("/checks")) sent = (request.postDataJSON() as { valuesYaml: string }).valuesYaml;
  });
  await signIn(page, "admin", `/workspaces/${workspace}/deploy?chart=${chart}&view=yaml`);
  await page.locator("input[type=file]").setInputFiles({ name: "values.yaml", mimeType: "text/plain", buffer: Buffer.from(text) });
  await expect.poll(() => sent).toBe(text);
  await link(page, "Form").click();
  return () => sent;
}

async function find(page: Page, path: string) {
  await page.getByLabel("Find a value").fill(path);
  return field(page, path);
}

test("a form edit and a fix leave the rest of the file as it is spelled", async ({ page, admin }) => {
  const text =
    "podAnnotations:\n    a: e5\n    b: E2\n    c: .\nstartupMinutes:   007\nmodel: {maxLength: 1_000}\nresources:\n    gpuMem: 1e3\n    cpuRequest: 14\n";
  const sent = await open(page, admin, "charts/vllm-serve", text);
  await field(page, "Served name").fill("0o17");
  const edited = text.replace("1_000", '1_000, servedName: "0o17"');
  await expect.poll(sent).toBe(edited);
  await button(page, "Apply the fix").click();
  await expect.poll(sent).toBe(edited.replace("14", "12"));
});

test("a fix inside a list, in a file of several documents, changes that one value", async ({ page, admin }) => {
  const pod = `apiVersion: v1
kind: Pod
metadata: {name: pod}
spec:
  containers:
{{- range .Values.workers }}
    - name: {{ .name }}
      image: busybox
      resources: {requests: {cpu: {{ .cpu }}, memory: 1Gi}}
{{- end }}
`;
  const registry = unique("lists");
  await admin.call("POST", "/registries", {
    name: registry,
    url: await serveChart("pods", "", { "values.yaml": "workers: []\n", "templates/pod.yaml": pod }),
  });
  const text = "# mine\nother: 1\n---\nworkers:\n  # the only one\n  - name: a # first\n    mode: 0o17\n    cpu: 14 # plenty\n";
  const sent = await open(page, admin, `${registry}/pods`, text);
  await button(page, "Apply the fix").click();
  await expect.poll(sent).toBe(text.replace("14", "12"));
  await expect(settledCheck(page)).toContainText("Will run");
});

test("an item joins a list and its comments", async ({ page, admin }) => {
  const text = "extraArgs:\n  # tuned\n  - --seed=1 # the paper's\n";
  const sent = await open(page, admin, "charts/vllm-serve", text);
  await field(page, "More arguments for vLLM").fill("--seed=1\n--enforce-eager");
  await expect.poll(sent).toBe(`${text}  - --enforce-eager\n`);
});

test("the example in a hint gives the arguments that it shows", async ({ page, admin }) => {
  const sent = await open(page, admin, "charts/vllm-serve");
  const args = await find(page, "extraArgs");
  await expect(args).toHaveAccessibleDescription(/\["--dtype", "half"\]/);
  await args.pressSequentially('["--dtype", "half"]');
  await args.blur();
  await expect(args).toHaveValue("--dtype\nhalf");
  await expect.poll(sent).toBe("extraArgs:\n  - --dtype\n  - half\n");
});

test("text that does not parse is kept, and blocks deploying", async ({ page, admin }) => {
  const sent = await open(page, admin, "charts/vllm-serve");
  const typed = "- name: PROMPT\n  value: Answer this: be brief";
  await (await find(page, "env")).pressSequentially(typed);
  await expect(button(page, "Deploy")).toBeDisabled();
  await expect(settledCheck(page)).toContainText("Not checked");
  await link(page, "YAML").click();
  await expect(field(page, "Your values")).not.toContainText("Answer");
  await page.reload();
  await expect(button(page, "Deploy")).toBeDisabled();
  await button(page, "Show it").click();
  const env = field(page, "Environment variables");
  await expect(env).toBeFocused();
  await expect(env).toHaveValue(typed);
  await expect(env).toHaveAccessibleDescription(/line 2: text that holds a colon and a space needs quotes/);
  await inspect(page, "deploy-unapplied");

  await env.fill('- name: PROMPT\n  value: "Answer this: be brief" # short');
  await expect.poll(sent).toBe('env:\n  - name: PROMPT\n    value: "Answer this: be brief" # short\n');
  await expect(button(page, "Deploy")).toBeEnabled();
  await page.getByLabel("Find a value").pressSequentially("env");
  await expect(page.getByLabel("Find a value")).toHaveValue("env");
});

test("pasted lines stay lines", async ({ page, admin }) => {
  const sent = await open(page, admin, "charts/postgres");
  await (await find(page, "setupSQL")).selectText();
  await page.keyboard.insertText("-- trigrams\nCREATE EXTENSION pg_trgm;\n");
  await expect.poll(sent).toBe("setupSQL: |\n  -- trigrams\n  CREATE EXTENSION pg_trgm;\n");
});

test("deleting down to one line keeps the focus", async ({ page, admin }) => {
  const sent = await open(page, admin, "charts/postgres", "setupSQL: |-\n  SELECT 1\n  x\n");
  await (await find(page, "setupSQL")).focus();
  for (const key of ["ControlOrMeta+End", "Backspace", "Backspace", ";"]) await page.keyboard.press(key);
  await expect.poll(sent).toBe("setupSQL: SELECT 1;\n");
});

test("typing goes on after a visit to another window", async ({ page, admin }) => {
  const sent = await open(page, admin, "charts/postgres");
  const sql = await find(page, "setupSQL");
  await sql.fill("-- trigrams\n");
  await sql.dispatchEvent("focusout");
  await page.keyboard.insertText("SELECT 1;");
  await expect.poll(sent).toBe("setupSQL: |-\n  -- trigrams\n  SELECT 1;\n");
});

test.describe("with a preset", () => {
  const preset = unique("big");
  const address = `/presets/${preset}?chart=charts/vllm-serve`;
  test.beforeAll(({ admin }) => admin.call("PUT", address, { valuesYaml: "resources: {cpuRequest: 10}\npodAnnotations: {team: ml}\n" }));
  test.afterAll(({ admin }) => admin.call("DELETE", address));

  test("a typed value that equals the default outlasts it", async ({ page, admin }) => {
    const sent = await open(page, admin, "charts/vllm-serve");
    await field(page, "CPUs").selectText();
    await page.keyboard.type("8");
    await page.getByLabel("Preset").selectOption(preset);
    await expect(field(page, "CPUs")).toHaveValue("8");
    await expect.poll(sent).toBe("resources:\n  cpuRequest: 8\n");
  });

  test("a free map shows the user's keys beside its own", async ({ page, admin }) => {
    await open(page, admin, "charts/vllm-serve", "podAnnotations:\n  owner: kim\n");
    await page.getByLabel("Preset").selectOption(preset);
    await expect(field(page, "CPUs")).toHaveValue("10");
    await expect(field(page, "Pod annotations")).toHaveValue("owner: kim");
    await expect(field(page, "Pod annotations")).toHaveAccessibleDescription(/team: ml/);
    await inspect(page, "deploy-preset");
  });
});

test("a null shows that the defaults are gone, and an edit does not bring them back", async ({ page, admin }) => {
  const sent = await open(page, admin, "charts/vllm-serve", "resources: null\n");
  await expect.soft(field(page, "Memory")).toHaveValue("");
  await inspect(page, "deploy-null");
  await field(page, "CPUs").fill("2");
  await expect.poll(sent).toBe("resources:\n  cpuRequest: 2\n  memoryLimit: null\n  gpuLimit: null\n  gpuMem: null\n");
  await button(page, "Reset Memory").click();
  await expect(field(page, "Memory")).toHaveValue("16Gi");
});

test("a subchart's values can be found, under its alias", async ({ page, admin }) => {
  const metadata = { apiVersion: "v2", name: "stack", version: "1.0.0", dependencies: [{ name: "store", version: "1.0.0", alias: "db" }] };
  const url = await serveChart("stack", "", {
    "Chart.yaml": JSON.stringify(metadata),
    "values.yaml": "db:\n  enabled: true\n",
    "charts/store/Chart.yaml": JSON.stringify({ apiVersion: "v2", name: "store", version: "1.0.0" }),
    "charts/store/values.yaml": "# How many may connect at once\nconnections: 100\n",
    "charts/store/templates/settings.yaml":
      'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: store}\ndata: {most: "{{ .Values.connections }}"}\n',
  });
  const registry = unique("stack");
  await admin.call("POST", "/registries", { name: registry, url });
  const sent = await open(page, admin, `${registry}/stack`);
  const connections = await find(page, "db.connections");
  await expect(connections).toHaveValue("100");
  await expect(connections).toHaveAccessibleDescription("How many may connect at once");
  await connections.fill("5");
  await expect.poll(sent).toBe("db:\n  connections: 5\n");
  await link(page, "Chart defaults").click();
  await page.getByLabel("Chart or subchart").selectOption("db");
  await expect(field(page, "Chart defaults")).toContainText("connections: 100");
  await inspect(page, "deploy-subchart");
});
