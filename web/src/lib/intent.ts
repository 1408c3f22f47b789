import { useRef, useState } from "react";
import { isUnanswered, problemOf } from "./api";
import { uniqueId } from "./id";

/** The header with which an operation acts once, however often it is sent. */
export interface Once {
  "Idempotency-Key": string;
}

/** A server that fails may do so after it has stored the change. */
export const mayBeDone = (error: unknown) => isUnanswered(error) || (problemOf(error)?.status ?? 0) >= 500;

/**
 * What the user means to do, until the server has answered. Sending the same `choices` again repeats the first request with its key,
 * whatever the page has read since, because what it has read may be that request's own work.
 */
export function useIntent<Result>() {
  const lost = useRef<{ choices: string; send: () => Promise<Result> }>(undefined);
  const [unanswered, setUnanswered] = useState<string>();
  return {
    isUnanswered: (choices: unknown) => unanswered !== undefined && unanswered === JSON.stringify(choices),
    async send(chosen: unknown, request: (once: Once) => Promise<Result>) {
      const [choices, once] = [JSON.stringify(chosen), { "Idempotency-Key": uniqueId() }];
      const attempt = lost.current?.choices === choices ? lost.current : { choices, send: () => request(once) };
      lost.current = undefined;
      try {
        return await attempt.send();
      } catch (error) {
        if (mayBeDone(error)) lost.current = attempt;
        setUnanswered(isUnanswered(error) ? choices : undefined);
        throw error;
      }
    },
  };
}
