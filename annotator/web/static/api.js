// Calls to the server's JSON routes.

const TIMEOUT_MS = 15_000;

export class SignedOut extends Error {}
export class Refused extends Error {}

/** The reply. Throws SignedOut or Refused, or anything else when the server was not reached. */
export async function post(path, sender, body = {}) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ sender, ...body }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.status === 401) throw new SignedOut();
  const reply = await response.json();
  if (!response.ok) throw new Refused(reply.error);
  return reply;
}

export function explain(error) {
  if (error instanceof SignedOut) return "You are signed out. Open your personal link again.";
  return error instanceof Refused ? error.message : "The server cannot be reached.";
}
