import { Navigate, useSearchParams } from "react-router";
import { Button, buttonClass } from "@/components/Button";
import { Form, TextField, type Fields } from "@/components/Form";
import { cardClass } from "@/components/Layout";
import { Logo } from "@/components/Logo";
import { localAddress, withQuery } from "@/lib/address";
import { api, apiRoot, client, queries, sessionKey } from "@/lib/api";
import { useSession } from "@/lib/session";
import { Reason } from "./Reason";

async function signIn(field: Fields) {
  await client.POST("/auth/login", { body: { username: field("username").trim(), password: field("password") } });
  await queries.refetchQueries({ queryKey: sessionKey });
  if (!queries.getQueryData(sessionKey)) throw new Error("the browser did not keep the session's cookie: allow cookies for this site");
}

export function SignIn() {
  const [params] = useSearchParams();
  const next = localAddress(params.get("next"), location.origin);
  const methods = api.useQuery("get", "/auth/methods").data;
  const signOn = methods?.oidc;
  if (useSession().data) return <Navigate replace to={next} />;
  return (
    <main className="flex min-h-dvh flex-col items-center justify-center gap-7 bg-radial-[at_50%_0%] from-accent-soft to-page to-65% px-4 pb-16">
      <title>Sign in · Berth</title>
      <Logo />
      <div className={`${cardClass} w-full max-w-sm space-y-5 p-7`}>
        <h1 className="text-xl font-semibold tracking-tight">Sign in</h1>
        {methods && <Reason methods={methods} next={next} />}
        {signOn && (
          <>
            <a href={withQuery(`${apiRoot}/auth/oidc/start`, { next })} className={buttonClass({ look: "primary", className: "w-full" })}>
              Continue with single sign-on
            </a>
            <p className="flex items-center gap-3 text-code text-muted before:grow before:border-t before:border-line after:grow after:border-t after:border-line">
              or with a password
            </p>
          </>
        )}
        <Form
          onSubmit={signIn}
          footer={(busy) => (
            <Button type="submit" look={signOn ? "plain" : "primary"} busy={busy} className="mt-1 w-full">
              Sign in
            </Button>
          )}
        >
          <TextField name="username" label="Username" autoComplete="username" required autoFocus />
          <TextField name="password" label="Password" type="password" autoComplete="current-password" required />
        </Form>
      </div>
      <p className="text-muted">Know that it runs, before you deploy it.</p>
    </main>
  );
}
