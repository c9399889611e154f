// Confirms what the operator asks for, does it, and shows how it is going.

import { Refusal, control } from "./api.js";
import { $, ask, copy, fill, sleep } from "./dom.js";

const tones = { pending: "warn", done: "good", refused: "bad", "in doubt": "bad" };

// confirm resolves to whether the operator went ahead, and ticked the box for cancelling open orders.
export async function confirm({ title, text, verb, back = "Back", offerCancel = false }) {
  const box = $("#confirm input");
  box.checked = false;
  box.parentElement.hidden = !offerCancel;
  const yes = await ask($("#confirm"), { title: `${title}?`, text, verb, back });
  return { yes, cancel: box.checked };
}

// perform sends an action. Some are not done when the gateway has taken them, so check is then asked
// for [outcome, text] until it says "done" or the operator dismisses the notice.
export async function perform(title, action, body, check = async () => ["done", ""]) {
  const notice = copy("action");
  const show = (outcome, text) => fill(notice, { title: `${title}.`, outcome: [outcome, tones[outcome]], text });
  $("button", notice).onclick = () => notice.remove();
  show("pending", "");
  $("#actions").prepend(notice);
  try {
    await control(action, body);
  } catch (error) {
    if (error instanceof Refusal) show("refused", error.message);
    else show("in doubt", `No answer (${error.message}). It may or may not have taken effect.`);
    return;
  }
  while (notice.isConnected) {
    const [outcome, text] = await check().catch((error) => ["in doubt", `No answer (${error.message}).`]);
    show(outcome, text);
    await sleep(outcome === "done" ? 8000 : 500);
    if (outcome === "done") notice.remove();
  }
}

// act confirms an action that takes no options, and performs it.
export async function act(question, action, body, check) {
  const { yes } = await confirm(question);
  if (yes) await perform(question.title, action, body, check);
}

$("#reload").onclick = () => act({
  title: "Reload the configuration",
  text: "The gateway reads its file again. A file with an error changes nothing.",
  verb: "Reload",
}, "reload", {});
