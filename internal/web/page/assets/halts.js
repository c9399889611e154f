// Halting and resuming. A scope is {venue}, {strategy}, or {} for everything.

import { act, confirm, perform } from "./actions.js";
import { read } from "./api.js";
import { $ } from "./dom.js";
import { lines, plural, sum } from "./format.js";
import { haltLabel } from "./risk.js";

const nameOf = (scope) => (scope.venue ? `venue ${scope.venue}` : scope.strategy ? `strategy ${scope.strategy}` : "everything");

const covers = (scope, strategy) => (scope.venue ?? strategy.venue) === strategy.venue && (scope.strategy ?? strategy.name) === strategy.name;

const venuesIn = (gateway, scope) => gateway.venues.filter((v) => !scope.strategy && (scope.venue ?? v.name) === v.name);

const venueOf = (gateway, strategy) => gateway.venues.find((venue) => venue.name === strategy.venue);

// isHalted returns false, or a label for the halt.
export const isHalted = (gateway, strategy) => haltLabel(gateway, venueOf(gateway, strategy), strategy);

// pauses lists the venues within a scope that have throttled us. Resuming ends their pauses too.
export const pauses = (gateway, scope = {}) => venuesIn(gateway, scope).filter((v) => v.state === "paused").map((v) => v.name);

// haltsByName lists the venues and strategies within a scope that are halted by name.
export function haltsByName(gateway, scope = {}) {
  const venues = venuesIn(gateway, scope).filter((v) => v.halted);
  const strategies = gateway.strategies.filter((s) => s.halted && covers(scope, s));
  return [...venues.map((v) => nameOf({ venue: v.name })), ...strategies.map((s) => nameOf({ strategy: s.name }))];
}

// showHaltButtons wires root's buttons to a scope. Halt stays while halted: it can still cancel.
export function showHaltButtons(root, scope, canResume, gateway) {
  $(".halt", root).onclick = () => halt(scope);
  $(".resume", root).onclick = () => resume(scope, gateway);
  $(".resume", root).disabled = !canResume;
}

async function halt(scope) {
  const title = `Halt ${nameOf(scope)}`;
  const text = "New orders and replaces will be rejected, and so will those that are waiting. Cancels still pass.";
  const { yes, cancel } = await confirm({ title, text, verb: "Halt", offerCancel: true });
  if (!yes) return;
  if (cancel) await perform(`${title} and cancel its orders`, "halt", { ...scope, cancel }, () => checkCancels(scope));
  else await perform(title, "halt", scope);
}

async function checkCancels(scope) {
  const gateway = await read("status");
  const strategies = gateway.strategies.filter((s) => covers(scope, s));
  const open = sum(strategies, (s) => s.open);
  const stuck = sum(strategies, (s) => s.stuck_cancels);
  const quotesStuck = strategies.find((s) => s.quotes_stuck);
  const venues = gateway.venues.filter((v) => strategies.some((s) => s.venue === v.name));
  const mayOwn = (venue, order) => strategies.some((s) => s.venue === venue.name && (order.strategy || s.name) === s.name);
  const external = gateway.venues.flatMap((v) => (v.external ?? []).filter((order) => mayOwn(v, order)));
  const left = `${plural(open, "order is", "orders are")} still open.`;
  if (!strategies.every((s) => isHalted(gateway, s))) return ["in doubt", `The halt has been lifted. ${left}`];
  if (stuck) return ["in doubt", `${left} ${plural(stuck, "cancel is", "cancels are")} stuck; the gateway keeps trying.`];
  if (quotesStuck) return ["in doubt", `${left} The quotes of ${quotesStuck.name} are not cancelled: ${quotesStuck.quotes_stuck}.`];
  if (open) return ["pending", left];
  if (strategies.some((s) => s.quoting)) return ["pending", "Quotes may still rest."];
  if (venues.some((v) => v.catching_up)) return ["pending", "The venue has yet to tell of orders that a power cut lost."];
  if (external.length) return ["in doubt", `The venue has shown ${plural(external.length, "live order")} that the gateway does not hold.`];
  if (venues.some((v) => v.may_hold_forgotten)) return ["in doubt", "The venue may hold orders that the gateway lost in a power cut."];
  return ["done", "No order is open."];
}

function resume(scope, gateway) {
  const released = gateway.strategies.filter((s) => covers(scope, s) && isHalted(gateway, s)).map((s) => s.name);
  const narrower = haltsByName(gateway, scope).filter((name) => name !== nameOf(scope));
  const paused = pauses(gateway, scope);
  const text = lines(
    narrower.length && `This also lifts the halts on: ${narrower.join(", ")}.`,
    released.length && `It releases ${plural(released.length, "strategy", "strategies")}: ${released.join(", ")}.`,
    paused.length && `It ends the pause after throttling at: ${paused.join(", ")}.`,
  );
  return act({ title: `Resume ${nameOf(scope)}`, text, verb: "Resume" }, "resume", scope);
}
