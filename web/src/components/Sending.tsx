import { Spinner } from "./Button";
import { Notice } from "./Tone";

export const Unanswered = () => (
  <Notice tone="bad" title="Berth’s server did not answer">
    It may have done this all the same. It is safe to try again.
  </Notice>
);

/** Beside a refusal, such as of a taken name, that the user's own unanswered request may have caused. */
export const EarlierTry = () => (
  <Notice tone="warn" title="Your earlier try may have gone through">
    It got no answer, and may be the cause of this refusal. Close this to see what is there now.
  </Notice>
);

/** What has come of pressing Cancel, while the request is under way or unanswered. */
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
