import { Flag } from "lucide-react";
import { Link } from "react-router";
import { nextStep, setupAddress, stepNames, stepTitles, useFirstRun } from "./firstRun";

/** The way back to the guide, from the pages that it sends an admin to. */
export function SetupReminder() {
  const run = useFirstRun().data;
  const next = run && nextStep(run);
  return (
    <aside aria-label="Getting started" className="mb-5 flex items-start gap-2.5 rounded-lg bg-accent-soft px-3.5 py-2">
      <Flag className="mt-0.5 text-accent" />
      <p className="grow">
        {next ? `Step ${stepNames.indexOf(next) + 1} of ${stepNames.length}: ${stepTitles[next].toLowerCase()}.` : "Getting started."}
      </p>
      <Link to={setupAddress} className="link shrink-0">
        Back to the guide
      </Link>
    </aside>
  );
}
