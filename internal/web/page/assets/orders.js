// The list of unfinished orders, a page at a time.

import { act } from "./actions.js";
import { read } from "./api.js";
import { $, fill, sync, write } from "./dom.js";
import { duration, plural } from "./format.js";

const pageSize = 25;
const sides = { 1: "buy", 2: "sell", 5: "sell short" };

const card = $("#orders");
const search = $('input[type="search"]', card);
const owner = $('select[name="strategy"]', card);
const only = $('select[name="only"]', card);

// A page starts at an order, not at a count, so that it keeps still while earlier orders finish.
const from = (order) => ({ from_strategy: order.strategy, from_number: order.number });

let starts = []; // of the pages after the first, up to the one that is shown
let listing = false;

const query = () => ({
  search: search.value.trim(),
  strategy: owner.value,
  unknown: only.value === "unknown",
  stuck: only.value === "stuck",
  most: pageSize + 1, // the last one starts the next page
  ...starts.at(-1),
});

// refreshOrders has one request under way at most, and asks again if the query has changed meanwhile.
export async function refreshOrders() {
  if (listing || document.hidden) return;
  const asked = query();
  listing = true;
  const list = await read("orders", asked).catch((error) => ({ error }));
  listing = false;
  if (JSON.stringify(asked) !== JSON.stringify(query())) return refreshOrders();
  if (list.error) return fill(card, { caption: [`Not up to date: ${list.error.message}`, "bad"] });
  if (!list.orders.length && starts.length) return turnTo(starts.slice(0, -1));
  showOrders(list);
}

function turnTo(pages) {
  starts = pages;
  return refreshOrders();
}

function showOrders({ orders, total }) {
  const next = orders[pageSize];
  const page = next || starts.length ? `, page ${starts.length + 1}` : "";
  const earlier = starts;
  fill(card, { caption: [`${plural(total, "order")}${page}`, ""] });
  $(".previous", card).disabled = !earlier.length;
  $(".previous", card).onclick = () => turnTo(earlier.slice(0, -1));
  $(".next", card).disabled = !next;
  $(".next", card).onclick = () => turnTo([...earlier, from(next)]);
  sync($("tbody", card), "order", orders.slice(0, pageSize), (o) => JSON.stringify(from(o)), showOrder);
}

const needsOrderID = "It cannot be cancelled from here: the venue needs its OrderID, which never came. Cancel it at the venue.";

function showOrder(row, order) {
  const { strategy, venue, cl_ord_id, order_id, symbol, quantity, price, filled, stuck } = order;
  const unknown = order.state === "unknown";
  fill(row, {
    strategy, venue, cl_ord_id, order_id, symbol, quantity, price, filled,
    side: sides[order.side] ?? order.side,
    age: order.age_ns && duration(order.age_ns),
    state: [stuck ? `${order.state}, stuck` : order.state, unknown || stuck ? "bad" : ""],
    answer: order.needs_order_id ? needsOrderID : stuck && order.last_answer,
  });
  const subject = `order ${cl_ord_id} of ${strategy}`;
  const settle = (as, text) => act({ title: `Settle ${subject} as ${as}`, text, verb: "Settle" }, "settle", { strategy, cl_ord_id, as });
  $(".cancel", row).onclick = () => act({
    title: `Cancel ${subject}`,
    text: "The gateway cancels the order on its strategy's behalf.",
    verb: "Cancel the order",
    back: "Keep the order",
  }, "cancel", { strategy, cl_ord_id }, () => checkCancel(order));
  $(".open", row).hidden = !unknown;
  $(".open", row).onclick = () => settle("open", "You have checked that the venue holds this order.");
  $(".gone", row).hidden = !unknown && !stuck;
  $(".gone", row).onclick = () => settle("gone", "You have checked that the venue does not hold this order.");
}

async function checkCancel(order) {
  const { orders: [found] } = await read("orders", { strategy: order.strategy, ...from(order), most: 1 });
  if (found?.number !== order.number) return ["done", "It is no longer open."];
  if (found.needs_order_id) return ["in doubt", needsOrderID];
  if (found.stuck) return ["in doubt", `The gateway keeps trying. The venue's last answer: ${found.last_answer || "none"}`];
  return ["pending", "The venue has not yet confirmed it."];
}

export function showOwners(strategies) {
  sync(owner, "option", ["", ...strategies.map((s) => s.name)], (name) => name, (option, name) => {
    if (option.getAttribute("value") !== name) option.value = name; // any change can close an open list
    write(option, name || "Any strategy");
  });
}

for (const input of [search, owner, only]) input.oninput = () => turnTo([]);
