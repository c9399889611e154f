// What is out of the ordinary, as [text, tone]. Waiting for a limit is ordinary.

import { byCause, count, plural, rejects } from "./format.js";
import { haltsByName } from "./halts.js";

const venueStates = {
  recovering: "is logged on, but has not yet answered a TestRequest",
  paused: "throttled us, and is paused",
  silent: "does not answer, and gets only cancels",
  congested: "is not reading what we send",
};

const because = (cause) => (cause ? `: ${cause}` : "");

function venueTroubles(venue) {
  const { state, session, external } = venue;
  return [
    state === "down" && [`is down${because(session.last_error || session.last_logout)}`, "bad"],
    state !== "down" && state !== "up" && [venueStates[state] ?? `is ${state}`, "warn"],
    venue.may_hold_forgotten && ["reset or skipped messages after a power cut, and may hold orders that the gateway has lost", "warn"],
    external?.length && [`has shown ${plural(external.length, "live order")} that the gateway does not hold and cannot cancel`, "warn"],
  ].filter(Boolean);
}

// strategyTroubles judges rejects by the last ten seconds or, if the strategy was quiet then, by the last minute.
export function strategyTroubles(strategy) {
  const { session, tenSeconds, minute, stuck_cancels: stuck, unknown, backlog } = strategy;
  const recent = tenSeconds.received || tenSeconds.sent ? tenSeconds : minute;
  const causes = { ...recent.rejected, halted: 0 }; // a halt is shown as such
  const rejected = rejects({ rejected: causes });
  const isMost = (part, whole) => part > 0 && 2 * part >= whole;
  const share = (part, whole) => `${count(part)} of its last ${plural(Math.max(part, whole), "request")}`;
  const away = !session.logged_on;
  return [
    strategy.halted_for && [`was halted by Sluice: ${strategy.halted_for}`, "bad"],
    stuck && [`has ${plural(stuck, "cancel")} stuck: see Orders`, "bad"],
    strategy.quotes_stuck && [`has quotes that are not cancelled: ${strategy.quotes_stuck}`, "bad"],
    unknown && [`has ${plural(unknown, "unknown order")}, which the venue may or may not hold`, "bad"],
    (away ? minute : tenSeconds).refused_logons && [`is refused logons: ${session.last_refusal}`, "bad"],
    away && session.last_error && [`is disconnected: ${session.last_error}`, "bad"],
    strategy.blocked && [`can send no order: ${strategy.blocked}`, "bad"],
    isMost(rejected, recent.received) && [`had ${share(rejected, recent.received)} rejected by Sluice: ${byCause(causes)}`, "bad"],
    isMost(recent.venue_rejected, recent.sent) &&
      [`had ${share(recent.venue_rejected, recent.sent)} rejected by the venue${because(strategy.last_venue_reject)}`, "bad"],
    away && backlog && [`has ${plural(backlog, "report")} undelivered`, "warn"],
  ].filter(Boolean);
}

// sharedTroubles gives one line to a trouble that many strategies have, such as a full limit, which would bury the rest.
function sharedTroubles(strategies) {
  const mostApart = 3;
  const all = strategies.flatMap((s) => s.troubles.map((trouble) => [s.name, ...trouble]));
  return [...Map.groupBy(all, ([, text]) => text).values()].flatMap((alike) => {
    const [name, text, tone] = alike[0];
    return alike.length > mostApart ? [[`${name}, like ${count(alike.length - 1)} others,`, text, tone]] : alike;
  });
}

// allTroubles lists them as [name, text, tone], the worst first, and among equals the widest.
export function allTroubles(gateway) {
  const halts = haltsByName(gateway);
  return [
    gateway.halted &&
      ["Everything is halted:", gateway.reduce_only ? "only cancels, and orders that reduce a position, pass" : "new orders and replaces are rejected, and cancels pass", "bad"],
    gateway.disk.full && ["The disk is full:", "new orders and replaces are rejected, and cancels pass", "bad"],
    gateway.disk.logs_stopped && ["The disk lacks room:", "messages are not logged", "warn"],
    gateway.redis_error && ["Redis is failing:", gateway.redis_error, "bad"],
    gateway.reload_error && ["The last reload failed, and changed nothing:", gateway.reload_error, "bad"],
    ...gateway.venues.flatMap((v) => venueTroubles(v).map((trouble) => [`Venue ${v.name}`, ...trouble])),
    halts.length && ["Halted:", halts.join(", "), "bad"],
    ...sharedTroubles(gateway.strategies),
  ].filter(Boolean).sort((a, b) => (b[2] === "bad") - (a[2] === "bad"));
}
