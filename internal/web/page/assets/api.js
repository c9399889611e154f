// Requests to the gateway. The token lives in this tab's storage and travels only in a header.

import { $, ask } from "./dom.js";

function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
}
takeTokenFromLink();
addEventListener("hashchange", takeTokenFromLink);

// The requests that are refused at one time share one prompt.
let prompt;

function askForToken(problem) {
  const input = $("#login input");
  prompt ??= ask($("#login"), { problem }).then((given) => {
    if (given) sessionStorage.setItem("token", input.value.trim());
    input.value = "";
    prompt = undefined;
    return given;
  });
  return prompt;
}

async function request(path, options, patience) {
  let problem = "";
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(patience) });
    if (response.ok) return response;
    const refusal = new Error(await response.text());
    if (response.status !== 401) throw refusal;
    if (token) {
      // Try without it, which is enough for reading on loopback.
      sessionStorage.removeItem("token");
      problem = "That is not this gateway's token.";
    } else if (!(await askForToken(problem))) {
      throw refusal;
    }
  }
}

export const read = async (path) => (await request(path, {}, 5000)).json();

export const control = (action, body) =>
  request(`control/${action}`, { method: "POST", body: JSON.stringify(body) }, 30000);
