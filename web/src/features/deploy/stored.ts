import { isTree } from "@/lib/tree";
import { print } from "@/lib/yaml/print";
import { parse } from "@/lib/yaml/source";

/** The values of an instance, from the JSON text of the API's answer, whose numbers JSON.parse could round. */
export function valuesFromJson(answer: string): string {
  const { values } = parse(answer).values;
  return isTree(values) && Object.keys(values).length > 0 ? `${print(values)}\n` : "";
}
