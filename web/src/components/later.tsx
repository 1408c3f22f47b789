import { useEffect, useState, type ComponentType } from "react";
import { Loading } from "./States";

/** A component whose script is left out of the first load. React's own lazy would hold it back for 300 ms once a fallback has shown. */
export function later<Props extends object>(load: () => Promise<ComponentType<Props>>) {
  let known: { Component: ComponentType<Props> } | undefined;
  const preload = async () => (known ??= { Component: await load() });
  function Later(props: Props) {
    const [loaded, setLoaded] = useState(known);
    const [failure, setFailure] = useState<Error>();
    useEffect(() => void preload().then(setLoaded, setFailure), []);
    if (failure) throw failure;
    return loaded ? <loaded.Component {...props} /> : <Loading />;
  }
  return Object.assign(Later, { preload });
}
