// Requests to the gateway. The token lives in this tab's storage and travels only in a header.

import { $, ask, fill } from "./dom.js";

// Refusal is the gateway's own "no". After any other error, a request may or may not have taken effect.
export class Refusal extends Error {}

// Locked is a refusal for want of the token.
export class Locked extends Refusal {}

const wrongToken = "That is not this gateway's token.";

async function request(path, token, options = {}, patience = 8000) {
  const headers = token ? { Authorization: `Bearer ${encodeOdd(token)}` } : {};
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(patience) });
  if (response.ok) return response;
  const reason = (await response.text()).trim();
  if (response.status === 401) throw new Locked(reason);
  throw response.status < 500 ? new Refusal(reason) : new Error(reason);
}

// No token has these characters, and fetch would throw at them instead of letting the gateway say so.
const encodeOdd = (token) => token.replace(/[^!-~]/g, "?");

const storedToken = () => sessionStorage.getItem("token");

// setToken keeps a token or, given none, marks the page as read-only.
function setToken(token, why = "this page has no token.") {
  if (token) sessionStorage.setItem("token", token);
  else sessionStorage.removeItem("token");
  $("#read-only").hidden = Boolean(token);
  fill($("#read-only"), { readOnly: `Read-only: ${why}` });
}

const tokenIn = (link) => new URLSearchParams(link.match(/#(token=.*)/)?.[1]).get("token");

function takeTokenFromLink() {
  const token = tokenIn(location.hash);
  if (!token) return;
  setToken(token);
  history.replaceState(null, "", location.pathname);
}

// promptForToken asks until it gets the right token or the user goes back, and resolves to which.
async function promptForToken() {
  const input = $("#login input");
  for (let problem = ""; await ask($("#login"), { problem }); problem = wrongToken) {
    const typed = input.value.trim();
    const token = tokenIn(typed) ?? typed;
    input.value = "";
    // If the gateway does not answer, the token is kept: a later request will show whether it is right.
    const isWrong = await request("status", token).then(() => false, (error) => error instanceof Locked);
    if (isWrong) continue;
    setToken(token);
    return true;
  }
  input.value = "";
  return false;
}

let prompt; // all who need the token at one time share it

export function askForToken() {
  prompt ??= promptForToken().finally(() => (prompt = undefined));
  return prompt;
}

function dropToken(token) {
  if (token === storedToken()) setToken(null, "the gateway refused this page's token.");
}

export async function read(path, query = {}) {
  const token = storedToken();
  try {
    return await (await request(`${path}?${new URLSearchParams(query)}`, token)).json();
  } catch (error) {
    if (!(error instanceof Locked && token)) throw error;
    dropToken(token);
    return read(path, query); // on loopback, reading needs none
  }
}

export async function control(action, body) {
  if (!storedToken() && !(await askForToken())) throw new Locked("It needs the token.");
  const token = storedToken();
  try {
    await request(`control/${action}`, token, { method: "POST", body: JSON.stringify(body) }, 30000);
  } catch (error) {
    if (!(error instanceof Locked)) throw error;
    dropToken(token);
    await control(action, body);
  }
}

setToken(storedToken());
takeTokenFromLink();
addEventListener("hashchange", takeTokenFromLink);
$("#read-only button").onclick = askForToken;
