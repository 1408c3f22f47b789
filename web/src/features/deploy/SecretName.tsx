import type { ComponentProps } from "react";
import { Input } from "@/components/Inputs";
import { Suggestions } from "@/components/Suggestions";
import { api } from "@/lib/api";
import { useWorkspace } from "@/lib/workspace";
import { useForm } from "./form";

/** An input that suggests the workspace's Secrets. */
export function SecretName(props: ComponentProps<"input">) {
  const params = { path: { workspace: useWorkspace().name, cluster: useForm().cluster }, query: { limit: 500 } };
  const { data } = api.useQuery("get", "/workspaces/{workspace}/bindings/{cluster}/secrets", { params });
  return <Suggestions names={data?.items.map(({ name }) => name)}>{(list) => <Input {...props} list={list} />}</Suggestions>;
}
