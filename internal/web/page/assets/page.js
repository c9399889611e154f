// Shows the gateway's status, once a second.

import { Locked, askForToken, read } from "./api.js";
import { $, fill, sync, write } from "./dom.js";
import { count, duration, lines, plural, rate, rejects, sequence, sum } from "./format.js";
import { haltsByName, pauses, showHaltButtons } from "./halts.js";
import { refreshOrders, showOwners } from "./orders.js";
import { limitPlot, queuePlot, refreshHistory, showPlots } from "./plots.js";
import { haltLabel } from "./risk.js";
import { showStrategies } from "./strategies.js";
import { allTroubles, strategyTroubles } from "./troubles.js";

function showVerdict(text, tone) {
  write($("#verdict"), text, tone);
  document.title = `Sluice: ${text}`;
}

function verdict(gateway, troubles) {
  if (gateway.stopping) return ["stopping", "bad"];
  if (gateway.halted) return [haltLabel(gateway), "bad"];
  if (gateway.venues.every((v) => v.state !== "up")) return ["no venue is up", "bad"];
  if (troubles.length) return ["needs attention", "warn"];
  return ["trading", "good"];
}

function showTroubles(gateway, troubles) {
  fill($("#attention"), {
    heading: troubles.length ? `Needs attention: ${count(troubles.length)}` : "Needs attention",
    uptime: `running for ${duration(1e6 * (gateway.now - Date.parse(gateway.started)))}`,
  });
  const shown = troubles.length ? troubles : [["", "Nothing.", "good"]];
  sync($("#troubles"), "trouble", [...shown.entries()], ([i]) => String(i), (line, [, [name, text, tone]]) => {
    fill(line, { name: [name, tone], text });
  });
  showMoreTroubles();
}

// The box keeps its size unless it is asked to grow, so it must say how much it hides.
function showMoreTroubles() {
  const list = $("#troubles");
  const button = $("#more-troubles");
  const isExpanded = button.ariaExpanded === "true";
  const room = list.clientHeight + button.offsetHeight; // that it would have without the button
  const top = list.getBoundingClientRect().top - list.scrollTop;
  const below = (height) => [...list.children].filter((line) => line.getBoundingClientRect().bottom - top > height + 1).length;
  button.hidden = !isExpanded && below(room) === 0;
  write(button, isExpanded ? "Show fewer" : `Show ${count(below(list.clientHeight))} more`);
}

$("#more-troubles").addEventListener("click", ({ currentTarget: button }) => {
  button.ariaExpanded = String(button.ariaExpanded !== "true");
  showMoreTroubles();
});
addEventListener("resize", showMoreTroubles);

function showTotals({ venues, strategies, activity }) {
  const second = activity["1s"];
  const recent = Object.values(second.strategies);
  const alarming = (n) => [rate(n, second.seconds), n ? "bad" : ""];
  const inAll = (n) => `${count(n)} in all`;
  const [longest] = strategies.filter((s) => s.queued).sort((a, b) => b.oldest_wait_ns - a.oldest_wait_ns);
  const unknown = sum(strategies, (s) => s.unknown);
  fill($("#summary"), {
    queued: [count(sum(strategies, (s) => s.queued)), longest ? "warn" : ""],
    why: longest ? `${longest.name} has waited ${duration(longest.oldest_wait_ns)}: ${longest.waiting_for ?? ""}` : "No request is waiting.",
    sentRate: rate(second.sent, second.seconds),
    sent: inAll(sum(venues, (v) => v.sent)),
    rejectedRate: alarming(sum(recent, rejects)),
    rejected: inAll(sum(strategies, rejects)),
    venueRate: alarming(sum(recent, (s) => s.venue_rejected)),
    venueRejected: inAll(sum(strategies, (s) => s.venue_rejected)),
    open: count(sum(strategies, (s) => s.open)),
    unknown: [`${count(unknown)} unknown`, unknown ? "bad" : ""],
  });
}

function showVenue(card, venue, gateway) {
  const { name, session, throttled, orphaned } = venue;
  const notable = [throttled && `throttled us ${plural(throttled, "time")}`, orphaned && `${plural(orphaned, "report")} with no owner`].filter(Boolean);
  fill(card, {
    name,
    state: [venue.state, { up: "good", down: "bad" }[venue.state] ?? "warn"],
    halted: haltLabel(venue),
    counts: `${count(venue.sent)} sent · ${count(venue.received)} received · ${count(venue.unproved)} unproved`,
    more: [["Details", ...notable].join(" · "), notable.length ? "warn" : ""],
    details: lines(
      sequence(session),
      session.last_logout && `Last Logout: ${session.last_logout}`,
      session.last_error && `Last error: ${session.last_error}`,
      throttled && "A venue throttles when a limit is too high or missing, or the account has another user.",
      (venue.external ?? []).map((o) => `Live, and not held by the gateway: ${o.symbol} ClOrdID ${o.cl_ord_id} OrderID ${o.order_id}`),
      (venue.orphans ?? []).map((report) => `No owner: ${report}`),
    ),
  });
  showHaltButtons(card, { venue: name }, venue.halted || venue.state === "paused", gateway);
  const limits = (venue.limits ?? []).map((limit) => limitPlot({ venue: name }, limit));
  const queued = sum(gateway.strategies, (s) => (s.venue === name ? s.queued : 0));
  showPlots($(".plots", card), [...limits, queuePlot(name, queued)], gateway.now);
}

function show(gateway) {
  const troubles = allTroubles(gateway);
  $("main").hidden = false;
  showVerdict(...verdict(gateway, troubles));
  showHaltButtons($("#top"), {}, gateway.halted || haltsByName(gateway).length > 0 || pauses(gateway).length > 0, gateway);
  showTroubles(gateway, troubles);
  showTotals(gateway);
  sync($("#venues"), "venue", gateway.venues, (v) => v.name, (card, venue) => showVenue(card, venue, gateway));
  showStrategies(gateway);
  showOwners(gateway.strategies);
}

const idle = { received: 0, sent: 0, venue_rejected: 0, refused_logons: 0 };
let waitBounds;

// readGateway returns the status, with each strategy's recent activity and troubles.
async function readGateway() {
  const [status, activity] = await Promise.all([read("status"), read("activity")]);
  const now = Date.parse(status.time);
  waitBounds ??= await read("wait-bounds");
  await refreshHistory(now);
  const strategies = status.strategies ?? [];
  for (const strategy of strategies) {
    const during = (span) => (Object.hasOwn(activity[span].strategies, strategy.name) ? activity[span].strategies[strategy.name] : idle);
    strategy.tenSeconds = during("10s");
    strategy.minute = during("1m");
    strategy.troubles = strategyTroubles(strategy);
  }
  return { ...status, venues: status.venues ?? [], strategies, activity, waitBounds, now };
}

let lastContact;
let hasPrompted = false;

function showContact(problem) {
  const age = lastContact ? ` The page shows ${lastContact.toLocaleTimeString()}.` : "";
  write($("#contact"), problem && problem + age);
  $("#contact").hidden = !problem;
  $("main").classList.toggle("stale", Boolean(problem));
}

function showLocked() {
  showVerdict("needs the token", "warn");
  showContact("This gateway shows its status only with the token.");
  if (!hasPrompted) askForToken();
  hasPrompted = true;
}

async function refresh() {
  try {
    show(await readGateway());
    refreshOrders();
    lastContact = new Date();
    showContact("");
  } catch (error) {
    if (error instanceof Locked) {
      showLocked();
    } else {
      showVerdict("no contact", "bad");
      showContact(`No status from the gateway (${error.message}).`);
    }
  }
  setTimeout(refresh, 1000);
}

showHaltButtons($("#top"), {}, false); // a halt must not wait for the first status
refresh();
