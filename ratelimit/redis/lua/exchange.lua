local DECIDED, QUARANTINED, REFUSED = 0, 1, 2 -- as in wire.go

local windows = {}
local missing = false
for i = 2, #KEYS do
  windows[i] = get({ key = KEYS[i] }, 'w')
  missing = missing or not windows[i]
end
openEpoch(missing)
for i, w in pairs(windows) do
  if w.epoch == epoch.began then
    w.key = KEYS[i]
    prune(w)
    prunePast(w)
  else
    windows[i] = nil
  end
end

local function sizeOf(limit)
  return { max = limit.max, window = limit.window, lease = call.lease, bucket = limit.bucket }
end

local function windowOf(limit)
  if not windows[limit.key] then
    windows[limit.key] = newWindow(KEYS[limit.key], sizeOf(limit), limit.span)
  end
  local w = windows[limit.key]
  if call.member then
    w.members = true
  elseif w.members then
    noteStranger(now)
  end
  return w
end

-- admit prepares the windows of a request. It returns whether they can be charged, how long to wait
-- if not, and any dispute as (charge, max, window, lease, bucket).
local function admit(request)
  local verdict, wait, dispute = DECIDED, 0, { 0, 0, 0, 0, 0 }
  for i, charge in ipairs(request.charges) do
    local w = windowOf(charge)
    local agreed, theirs = agree(w, sizeOf(charge))
    if theirs then
      dispute = { i, theirs.max, theirs.window, theirs.lease, theirs.bucket and 1 or 0 }
    end
    if not agreed then
      return REFUSED, SECOND, dispute
    end
    if charge.span > w.span then
      w.span = charge.span
      prune(w) -- a resize may have shortened the window
      prunePast(w)
    end
    if charge.assumed and w.size.bucket then
      presume(w, charge.assumed)
    end
    local unsafe = epoch.began + call.lease + w.span - now
    if unsafe > 0 and not epoch.trusted and not call.member then
      verdict = QUARANTINED
      wait = math.max(wait, unsafe)
    end
  end
  return verdict, wait, dispute
end

-- besideGrowth returns how many of the usable slots a request can take, if they make a reserve grow by at most so much.
local function besideGrowth(usable, grows, least, most)
  return math.max(usable - most, math.floor((usable + grows * least) / (1 + grows)), 0)
end

-- decide charges a request to all of its windows or to none. It returns how many messages may go,
-- how long the rest should wait, whether a settlement could shorten that, and each window's lease.
local function decide(request)
  local holder = call.id .. request.holder
  local n = request.want
  local indexes, fit, staked = {}, {}, {}
  for i, charge in ipairs(request.charges) do
    local w = windows[charge.key]
    local reserved = 0
    if call.member and charge.others then
      reserved = math.min(charge.others, reservedBesides(w, request.holder))
    end
    local keep = charge.keep + reserved
    local place, index = enter(w, holder, request.claimant, keep, request.urgent)
    place.want = request.want * charge.weight
    place.least = request.least * charge.weight
    place.own, place.spared = nil, nil
    if charge.claim then
      staked[i] = stake(w, holder .. ':' .. (request.claimant or ''), charge.claim)
      place.own, place.spared = unspent(w, staked[i], keep, place.least)
    end
    indexes[i] = index
    local slots = room(w, index)
    if charge.grows then
      slots = math.min(slots, besideGrowth(math.floor(free(w)) - keep, charge.grows, place.least, (charge.others or 0) - reserved))
    end
    fit[i] = math.floor(slots / charge.weight)
    n = math.min(n, fit[i])
  end
  if n < request.least then
    n = 0
  end
  local wait, sooner, leases = 0, 0, {}
  for i, charge in ipairs(request.charges) do
    local w = windows[charge.key]
    local slots = n * charge.weight
    local heldBack = fit[i] < math.min(request.want, n + request.least)
    if heldBack and hasLeases(w) then
      sooner = 1
    end
    w.used = w.used + slots
    if staked[i] then
      staked[i].held = staked[i].held + slots
      staked[i].wanted = math.max(staked[i].wanted, staked[i].held)
    end
    if n > 0 and call.member and charge.grows then
      growReserve(w, request.holder, math.ceil(slots * charge.grows))
    end
    if n > 0 and request.hold then
      leases[i] = lend(w, slots, holder, now)
    elseif n > 0 then
      record(w, slots)
    end
    wait = math.max(wait, leave(w, indexes[i], slots, heldBack))
  end
  return n, wait, sooner, leases
end

local reply = { epoch.began, now, epoch.trusted and 1 or 0 }
local function say(...)
  for _, value in ipairs({ ... }) do
    reply[#reply + 1] = value
  end
end

-- takeReport counts what a member has used already, whether that fits or not.
local function takeReport(member)
  if isNews(member) then
    for _, use in ipairs(member.uses or {}) do
      local w = windowOf(use)
      if w.size.bucket and use.bucket then
        oweReported(w, use.batches)
      elseif stillCounts(w, use) then
        lengthen(w, use.span)
      else
        addPast(w, use.span, use.batches)
      end
    end
  end
  for _, hold in ipairs(member.holds or {}) do
    local w = windowOf(hold)
    w.used = w.used + hold.slots
    say(lend(w, hold.slots, call.id .. hold.holder, now - hold.age))
  end
  for _, reserve in ipairs(member.reserves or {}) do
    putReserve(windowOf(reserve), reserve.holder, reserve.slots)
  end
  postNotes(member)
end

local function takeSettlements()
  for _, s in ipairs(call.settlements or {}) do
    local w = windows[s.key]
    if w then
      local returned, all = settle(w, s)
      if returned > 0 then
        standAside(w, call.id .. s.holder, returned, all)
      end
      prune(w)
    end
  end
end

-- takeRequests returns how many messages it granted.
local function takeRequests()
  local granted = 0
  for _, request in ipairs(call.requests or {}) do
    local n, sooner, leases = 0, 0, {}
    local verdict, wait, dispute = admit(request)
    if verdict == DECIDED then
      n, wait, sooner, leases = decide(request)
    end
    granted = granted + n
    say(verdict, n, wait, sooner, unpack(dispute))
    for i = 1, #request.charges do
      say(leases[i] or 0)
    end
  end
  return granted
end

local member = call.member
local upToDate = not member or member.epoch == epoch.began
if not member then
  takeSettlements()
  takeRequests()
elseif upToDate then
  takeReport(member)
  takeSettlements()
  signOff(member, takeRequests())
end
for _, w in pairs(windows) do
  save(w)
end
if member and (member.read or not upToDate) then
  say(readNotes())
end
return reply
