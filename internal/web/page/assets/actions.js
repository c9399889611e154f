// What the operator can do: halts, and the list of orders.

import { control, read } from "./api.js";
import { $, ask, count, fill, sync } from "./dom.js";

const showFailure = (title, error) => ask($("#failure"), { title, text: error.message });

// act asks before it acts. body takes whether the box for cancelling open orders was ticked.
async function act({ action, verb, subject, text, body }) {
  const box = $("#confirm input");
  box.checked = false;
  box.parentElement.hidden = action !== "halt";
  if (!(await ask($("#confirm"), { title: `${verb} ${subject}?`, text, verb }))) return;
  try {
    await control(action, body(box.checked));
  } catch (error) {
    await showFailure(`${verb} ${subject}: not confirmed`, error);
  }
}

// showHaltButtons wires root's buttons to a scope. Halt stays while halted: it can still cancel.
export function showHaltButtons(root, scope, halted) {
  const subject = scope.venue ? `venue ${scope.venue}` : scope.strategy ? `strategy ${scope.strategy}` : "everything";
  $(".resume", root).hidden = !halted;
  $(".resume", root).onclick = () => act({
    action: "resume", verb: "Resume", subject, body: () => scope,
    text: scope.strategy ? "Its orders will pass again." : "Orders will pass again. This also lifts every narrower halt within it.",
  });
  $(".halt", root).onclick = () => act({
    action: "halt", verb: "Halt", subject, body: (cancel) => ({ ...scope, cancel }),
    text: "New orders and replaces will be rejected, and so will those that are waiting. Cancels still pass.",
  });
}

const sides = { 1: "buy", 2: "sell", 5: "sell short" };

// Listing orders costs the gateway more than its status does, so the list is not polled.
async function listOrders(unknown) {
  let list;
  try {
    list = await read(`orders?most=200&unknown=${unknown}`);
  } catch (error) {
    return showFailure("The orders could not be listed", error);
  }
  const { orders, total } = list;
  const shown = orders.length < total ? `The first ${count(orders.length)} of ${count(total)}` : count(total);
  fill($("#orders"), { caption: `${shown} ${unknown ? "unknown" : "unfinished"} at ${new Date().toLocaleTimeString()}` });
  $("#orders table").hidden = !total;
  sync($("#orders tbody"), "order", orders, (o) => JSON.stringify([o.strategy, o.cl_ord_id]), (row, order) => {
    const { strategy, venue, cl_ord_id, order_id, symbol, side, quantity, state } = order;
    const isUnknown = state === "unknown";
    fill(row, { strategy, venue, cl_ord_id, order_id, symbol, quantity, side: sides[side] ?? side, state: [state, isUnknown ? "bad" : ""] });
    const button = (name, visible, action, verb, text, more) => {
      $(name, row).hidden = !visible;
      $(name, row).onclick = async () => {
        await act({ action, verb, text, subject: `${cl_ord_id} of ${strategy}`, body: () => ({ strategy, cl_ord_id, ...more }) });
        await listOrders(unknown);
      };
    };
    button(".cancel", true, "cancel", "Cancel", "The gateway cancels the order on its strategy's behalf.");
    button(".open", isUnknown, "settle", "Settle", "You have checked that the venue holds this order.", { as: "open" });
    button(".gone", isUnknown, "settle", "Settle", "You have checked that the venue does not hold this order.", { as: "gone" });
  });
}

$("#list-all").onclick = () => listOrders(false);
$("#list-unknown").onclick = () => listOrders(true);
