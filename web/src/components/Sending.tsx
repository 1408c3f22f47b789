import { Spinner } from "./Button";
import { Notice } from "./Tone";

export const Unanswered = () => (
  <Notice tone="bad" title="Berth’s server did not answer">
    It may have done this all the same. It is safe to try again.
  </Notice>
);

/** What has come of pressing Cancel, while the request is still under way. */
export function Cancelling({ state }: { state: "asked" | "late" | "unheard" }) {
  if (state === "asked") {
    return (
      <Notice tone="neutral" icon={<Spinner />}>
        Cancelling
      </Notice>
    );
  }
  return (
    <Notice tone="warn" title={state === "late" ? "It is too late to cancel" : "This could not be cancelled"}>
      {state === "late" ? "Berth has begun to make the change" : "Berth may still make the change"}. Closing this does not stop it.
    </Notice>
  );
}
