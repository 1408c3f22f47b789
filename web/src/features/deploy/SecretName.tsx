import { useId, type ComponentProps } from "react";
import { Input, options } from "@/components/Inputs";
import { api } from "@/lib/api";
import { useWorkspace } from "@/lib/workspace";
import { useForm } from "./form";

/** An input that suggests the workspace's Secrets. */
export function SecretName(props: ComponentProps<"input">) {
  const params = { path: { workspace: useWorkspace().name, cluster: useForm().cluster }, query: { limit: 500 } };
  const { data } = api.useQuery("get", "/workspaces/{workspace}/bindings/{cluster}/secrets", { params });
  const list = useId();
  return (
    <>
      <Input {...props} list={list} />
      <datalist id={list}>{options(data?.items.map(({ name }) => name) ?? [])}</datalist>
    </>
  );
}
