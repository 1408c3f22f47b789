import type { Page } from "@playwright/test";
import { unique, type Admin } from "./fixtures";
import { serveChart } from "./repository";
import { kubectl } from "./server";

const template = "{{- range .Values.objects }}\n---\n{{ toYaml . }}\n{{- end }}\n";

/** Adds a registry with a chart that renders the list in its value "objects". The test removes the registry again. */
export async function objectsChart(admin: Admin) {
  const registry = unique("objects");
  const url = await serveChart("objects", "Whatever its values say", { "values.yaml": "objects: []\n", "templates/all.yaml": template });
  await admin.call("POST", "/registries", { name: registry, url });
  return { chart: `${registry}/objects`, remove: () => admin.call("DELETE", `/registries/${registry}?allowInUse=true`) };
}

export const container = (name: string, limits: object = {}) => ({
  name,
  image: `example.com/${name}:1`,
  resources: { requests: { cpu: "100m", memory: "16Mi" }, limits: { cpu: "100m", memory: "16Mi", ...limits } },
});

/** A pod template in one of the sandbox's states. */
export const pod = (state: string, spec: object = {}, annotations: object = {}) => ({
  metadata: { annotations: { "sandbox.berth.sh/state": state, ...annotations } },
  spec: { terminationGracePeriodSeconds: 0, containers: [container("main")], ...spec },
});

export function deployment(name: string, { metadata, spec }: ReturnType<typeof pod>) {
  const labels = { app: name };
  const template = { metadata: { ...metadata, labels }, spec };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec: { selector: { matchLabels: labels }, template } };
}

export const apply = (...items: object[]) => kubectl(["apply", "--filename=-"], { apiVersion: "v1", kind: "List", items });

/** Puts the pods with a label into one of the sandbox's states. */
export const play = (namespace: string, selector: string, state: string) =>
  kubectl(["annotate", "pods", "--overwrite", `--namespace=${namespace}`, `--selector=${selector}`, `sandbox.berth.sh/state=${state}`]);

/** Replaces what the deploy page's YAML editor holds. */
export async function typeValues(page: Page, values: object) {
  const editor = page.getByRole("textbox", { name: "Your values" });
  await editor.press("ControlOrMeta+a");
  await editor.press("Delete");
  await editor.fill(JSON.stringify(values));
}
