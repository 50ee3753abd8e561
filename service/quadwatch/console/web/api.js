// Calls to the gateway. Addresses are relative, so that a proxy may serve the console below a path.

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** A line must not break between a number and its unit. */
function keepingUnits(key, value) {
  const hasUnits = typeof value === "string" && (key === "summary" || key === "why" || key === "assumed" || (key === "text" && ("assumed" in this || this.author === null))); // a cost's, or the gateway's step
  return hasUnits ? value.replace(/(\d) (?=(?:[°%µ]|\S{1,4}(?:[\s.,)]|$)))/g, "$1\u00a0") : value;
}

export async function call(method, address, body) {
  const answer = await fetch(address, {
    method,
    headers: { "Content-Type": "application/json", "X-Quadwatch-Console": "1" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  }).catch(() => {
    throw new Error("The gateway does not answer.");
  });
  if (answer.status === 401) location.reload();
  const data = await answer.text().then((text) => JSON.parse(text, keepingUnits)).catch(() => null);
  if (answer.ok) return data;
  const why = typeof data?.detail === "string" ? data.detail : answer.status > 500 ? "the gateway does not answer" : `the gateway failed (${answer.status})`;
  // Only a plain word gets a capital: the first may also be an operator's or a device's name.
  const text = why.replace(/^(the|there|this|a|no)\b(?= )/, (word) => word[0].toUpperCase() + word.slice(1));
  throw Object.assign(new Error(/[.?!]$/.test(text) ? text : `${text}.`), { status: answer.status });
}

export const get = (path, values = {}) => call("GET", `api/v1${path}${query(values)}`);
export const post = (path, body = {}) => call("POST", `api/v1${path}`, body);
export const put = (path, body) => call("PUT", `api/v1${path}`, body);
export const remove = (path) => call("DELETE", `api/v1${path}`);
