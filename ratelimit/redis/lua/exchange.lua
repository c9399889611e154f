local DECIDED, QUARANTINED, REFUSED = 0, 1, 2 -- as in wire.go

local windows, missing = {}, false
for i = 2, #KEYS do
  windows[i] = get({ key = KEYS[i] }, 'w')
  missing = missing or not windows[i]
end
openEpoch(missing)
for i, w in pairs(windows) do
  if w.epoch == epoch.began then
    w.key = KEYS[i]
    prune(w)
  else
    windows[i] = nil
  end
end

-- admit prepares the windows of a request. It returns whether they can be charged, how long to wait
-- if not, and any dispute as (charge, max, window, lease).
local function admit(request)
  local verdict, wait, dispute = DECIDED, 0, { 0, 0, 0, 0 }
  for i, charge in ipairs(request.charges) do
    local size = { max = charge.max, window = charge.window, lease = call.lease }
    local w = windows[charge.key] or newWindow(KEYS[charge.key], size)
    windows[charge.key] = w
    local agreed, theirs = agree(w, size)
    if theirs then
      dispute = { i, theirs.max, theirs.window, theirs.lease }
    end
    if not agreed then
      return REFUSED, SECOND, dispute
    end
    if charge.span > w.span then
      w.span = charge.span
      prune(w) -- a resize may have shortened the window
    end
    local unsafe = epoch.began + call.lease + w.span - now
    if unsafe > 0 and not epoch.trusted then
      verdict, wait = QUARANTINED, math.max(wait, unsafe)
    end
  end
  return verdict, wait, dispute
end

-- decide charges a request to all of its windows or to none. It returns how many messages may go,
-- how long the rest should wait, whether a settlement could shorten that, and each window's lease.
local function decide(request)
  local holder = call.id .. request.holder
  local n, indexes, fit = request.want, {}, {}
  for i, charge in ipairs(request.charges) do
    local w = windows[charge.key]
    local place, index = enter(w, holder, charge.keep)
    place.want, place.least = request.want * charge.weight, request.least * charge.weight
    indexes[i], fit[i] = index, math.floor(room(w, index) / charge.weight)
    n = math.min(n, fit[i])
  end
  if n < request.least then
    n = 0
  end
  local wait, sooner, leases = 0, 0, {}
  for i, charge in ipairs(request.charges) do
    local w, slots = windows[charge.key], n * charge.weight
    local heldBack = fit[i] < math.min(request.want, n + request.least)
    if heldBack and w.leaseHead < w.leaseTail then
      sooner = 1
    end
    w.used = w.used + slots
    if n > 0 and request.hold then
      leases[i] = lend(w, slots)
    elseif n > 0 then
      record(w, slots)
    end
    wait = math.max(wait, leave(w, indexes[i], slots, heldBack))
  end
  return n, wait, sooner, leases
end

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

local reply = { epoch.began, now, epoch.trusted and 1 or 0 }
local function say(...)
  for _, value in ipairs({ ... }) do
    reply[#reply + 1] = value
  end
end

for _, request in ipairs(call.requests or {}) do
  local n, sooner, leases = 0, 0, {}
  local verdict, wait, dispute = admit(request)
  if verdict == DECIDED then
    n, wait, sooner, leases = decide(request)
  end
  say(verdict, n, wait, sooner, unpack(dispute))
  for i = 1, #request.charges do
    say(leases[i] or 0)
  end
end

for _, w in pairs(windows) do
  save(w)
end
return reply
