// Shows the gateway's status, once a second.

import { showHaltButtons } from "./actions.js";
import { read } from "./api.js";
import { $, count, duration, fill, sync, write } from "./dom.js";
import { limitPlot, queuePlot, refreshHistory, showPlots } from "./plots.js";

const sum = (items, valueOf = (n) => n) => items.reduce((total, item) => total + valueOf(item), 0);
const rejects = (strategy) => sum(Object.values(strategy.rejected ?? {}));
const labelled = (n, label) => n && `${count(n)} ${label}`;

const troubles = {
  down: "is down",
  recovering: "is logged on, but not yet in step",
  paused: "throttled us, and is paused for a window",
  congested: "is not reading what we send",
};

function showVerdict(text, tone) {
  write($("#verdict"), text, tone);
  document.title = `Sluice: ${text}`;
}

function verdict(gateway) {
  if (gateway.stopping) return ["stopping", "bad"];
  if (gateway.halted) return ["halted", "bad"];
  if (gateway.venues.every((v) => v.state !== "up")) return ["no venue is up", "bad"];
  if (alerts(gateway).length) return ["needs attention", "warn"];
  return ["trading", "good"];
}

// alerts lists what is out of the ordinary, as [text, tone]. Waiting for a limit is ordinary.
function alerts(gateway) {
  const unknown = sum(gateway.strategies, (s) => s.unknown);
  const halted = [...gateway.venues, ...gateway.strategies].filter((owner) => owner.halted).map((owner) => owner.name);
  return [
    gateway.halted && ["Everything is halted: new orders and replaces are rejected, and cancels pass.", "bad"],
    halted.length && [`Halted by name: ${halted.join(", ")}.`, "bad"],
    gateway.redis_error && [`Shared limits grant nothing: ${gateway.redis_error}`, "bad"],
    ...gateway.venues.map((v) => v.state !== "up" && [`Venue ${v.name} ${troubles[v.state]}.`, v.state === "down" ? "bad" : "warn"]),
    unknown && [`Unknown orders: ${count(unknown)}. The venue may or may not hold them: see Orders below.`, "warn"],
  ].filter(Boolean);
}

let previous; // the totals of the last status, for rates

function showSummary(gateway, now) {
  const { strategies } = gateway;
  const totals = { now, started: gateway.started, sent: sum(strategies, (s) => s.sent), rejected: sum(strategies, rejects) };
  const rate = (name) => previous?.started === gateway.started && now > previous.now
    ? Math.round((1000 * (totals[name] - previous[name])) / (now - previous.now))
    : 0;
  const [longest] = strategies.filter((s) => s.queued).sort((a, b) => b.oldest_wait_ns - a.oldest_wait_ns);
  const unknown = sum(strategies, (s) => s.unknown);
  fill($("#summary"), {
    queued: [count(sum(strategies, (s) => s.queued)), longest ? "warn" : ""],
    why: longest
      ? `${longest.name} has waited ${duration(longest.oldest_wait_ns)}: ${longest.waiting_for ?? ""}`
      : "No request is waiting.",
    sentRate: `${count(rate("sent"))}/s`,
    sent: `${count(totals.sent)} in all`,
    rejectedRate: [`${count(rate("rejected"))}/s`, rate("rejected") ? "bad" : ""],
    rejected: `${count(totals.rejected)} in all`,
    open: count(sum(strategies, (s) => s.open)),
    unknown: [`${count(unknown)} unknown`, unknown ? "bad" : ""],
  });
  previous = totals;
}

const sequence = (session) => `next out ${session.next_out}, in ${session.next_in}`;

function showVenue(card, venue, queued, now) {
  const { name, session } = venue;
  fill(card, {
    name,
    state: [venue.state, { up: "good", down: "bad" }[venue.state] ?? "warn"],
    halted: venue.halted && "halted",
    counts: [
      `${count(venue.sent)} sent`, `${count(venue.received)} received`, `${count(venue.unproved)} unproved`, sequence(session),
    ].join(" · "),
    throttled: venue.throttled && `Times that the venue throttled us: ${count(venue.throttled)}. A limit is too high, or the account has another user.`,
    logout: session.last_logout && `Last Logout: ${session.last_logout}`,
    error: session.last_error && `Last error: ${session.last_error}`,
    orphaned: `Reports with no owner: ${count(venue.orphaned)}`,
    orphans: venue.orphans?.join("\n"),
  });
  $("details", card).hidden = !venue.orphaned;
  showHaltButtons($("header", card), { venue: name }, venue.halted);
  const limits = (venue.limits ?? []).map((limit) => limitPlot({ venue: name }, limit));
  showPlots($(".plots", card), [...limits, queuePlot(name, queued)], now);
}

let waitBounds;

// quantile gives the bound of the bucket in which a share of the waits is reached.
function quantile(buckets, share) {
  let left = share * sum(buckets);
  const i = buckets.findIndex((n) => (left -= n) <= 0);
  if (i === 0) return "0";
  return i < waitBounds.length ? `≤ ${duration(waitBounds[i])}` : `> ${duration(waitBounds.at(-1))}`;
}

function showStrategy(row, strategy, halted) {
  const { name, session, queued, waits } = strategy;
  const causes = Object.entries(strategy.rejected ?? {}).filter(([, n]) => n).sort((a, b) => b[1] - a[1]);
  const [on, off] = strategy.embedded ? ["attached", "detached"] : ["logged on", "logged out"];
  fill(row, {
    name,
    venue: strategy.venue,
    session: session.logged_on ? [on, "good"] : [off, ""],
    halted: halted && "halted",
    note: [
      !strategy.embedded && sequence(session),
      labelled(strategy.backlog, "reports undelivered"),
      !session.logged_on && (session.last_logout || session.last_error),
    ].filter(Boolean).join("\n"),
    queued: [count(queued), queued ? "warn" : ""],
    oldest: queued && `up to ${duration(strategy.oldest_wait_ns)}`,
    why: queued && strategy.waiting_for,
    sent: count(strategy.sent),
    netted: labelled(strategy.netted, "netted"),
    waits: sum(waits.buckets) && `${quantile(waits.buckets, 0.5)}, ${quantile(waits.buckets, 0.99)}`,
    rejected: count(rejects(strategy)),
    causes: causes.map(([cause, n]) => labelled(n, cause)).join("\n"),
    open: count(strategy.open),
    unknown: labelled(strategy.unknown, "unknown"),
  });
  showHaltButtons(row, { strategy: name }, strategy.halted);
}

function show(gateway, now) {
  const { venues, strategies } = gateway;
  const nameOf = (owner) => owner.name;
  $("main").hidden = false;
  showVerdict(...verdict(gateway));
  fill($("#top"), { uptime: `running for ${duration(1e6 * (now - Date.parse(gateway.started)))}` });
  showHaltButtons($("#top"), {}, [gateway, ...venues, ...strategies].some((scope) => scope.halted));
  showSummary(gateway, now);
  sync($("#alerts"), "alert", alerts(gateway), ([text]) => text, (line, alert) => write(line, ...alert));
  sync($("#venues"), "venue", venues, nameOf, (card, venue) => {
    showVenue(card, venue, sum(strategies, (s) => (s.venue === venue.name ? s.queued : 0)), now);
  });
  sync($("#strategies"), "strategy", strategies, nameOf, (row, strategy) => {
    showStrategy(row, strategy, [gateway, venues.find((v) => v.name === strategy.venue), strategy].some((scope) => scope.halted));
  });
  const limits = strategies.flatMap((s) => (s.limits ?? []).map((limit) => limitPlot({ strategy: s.name }, limit)));
  showPlots($("#strategy-limits"), limits, now);
}

let lastContact;

async function refresh() {
  try {
    const gateway = await read("status");
    const now = Date.parse(gateway.time);
    waitBounds ??= await read("wait-bounds");
    await refreshHistory(now);
    show({ ...gateway, venues: gateway.venues ?? [], strategies: gateway.strategies ?? [] }, now);
    lastContact = new Date();
    $("#contact").hidden = true;
  } catch (error) {
    showVerdict("no contact", "bad");
    const age = lastContact ? ` What follows is from ${lastContact.toLocaleTimeString()}.` : "";
    write($("#contact"), `No status from the gateway (${error.message.trim()}).${age}`);
    $("#contact").hidden = false;
  }
  setTimeout(refresh, 1000);
}

showHaltButtons($("#top"), {}, false); // a halt must not wait for the first status
refresh();
