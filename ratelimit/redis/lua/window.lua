-- A window is one hash, so that it is lost whole or not at all. Field 'w' holds its size and its
-- running sum. The other fields are two queues, each in order of time:
--   c<i> = (from, slots): slots that count from a known time
--   l<i> = (ends, slots, confirmed, returned, holder, since, member): a lease, whose unsettled slots
--          count from its end
-- A frozen member's leases outlast their ends. They leave the queue for w.frozen, which lists them by member.
-- Field 'p' holds what members have reported afterwards: see past.lua.

local PATIENCE = 10 * SECOND -- how long a limiter's word on the size stands after its last request
local LOOKAHEAD = 64 -- entries read to tell when slots open; past that the answer is early
local OVERDUE = 0.8 * SECOND -- as in request.go

local function newWindow(key, size, span)
  redis.call('UNLINK', key) -- it may be left over from an earlier epoch
  return {
    key = key, epoch = epoch.began, size = size, span = span, used = 0,
    head = 0, tail = 0, leaseHead = 0, leaseTail = 0, users = {}, line = {},
  }
end

-- free has a fraction in a bucket.
local function free(w, urgent)
  return w.size.max - w.used - (w.past and w.past.slots or 0) - owed(w, urgent)
end

local function hasLeases(w)
  return w.leaseHead < w.leaseTail or w.frozen ~= nil
end

local function save(w)
  local key = w.key
  local span = math.max(w.span, w.past and w.past.span or 0)
  if w.members and hasLeases(w) then -- nobody may look at the window for as long as their holder is frozen
    span = math.max(span, STATE_IDLE_SECONDS * SECOND)
  end
  w.key = nil
  redis.call('HSET', key, 'w', cmsgpack.pack(w))
  redis.call('PEXPIRE', key, math.ceil((w.size.lease + span + IDLE) / 1000))
end

local function record(w, slots)
  put(w, 'c' .. w.tail, now, slots)
  w.tail = w.tail + 1
end

local function getLease(w, id)
  local ends, slots, confirmed, returned, holder, since, member = get(w, 'l' .. id)
  return ends and { ends = ends, slots = slots, confirmed = confirmed, returned = returned, holder = holder, since = since, member = member }
end

local function putLease(w, id, l)
  put(w, 'l' .. id, l.ends, l.slots, l.confirmed, l.returned, l.holder or false, l.since or false, l.member or false)
end

local function unsettled(lease)
  return lease.slots - lease.confirmed - lease.returned
end

local function lend(w, slots, holder, since)
  local member = call.member and call.member.name
  putLease(w, w.leaseTail, { ends = now + call.lease, slots = slots, confirmed = 0, returned = 0, holder = holder, since = since, member = member })
  w.leaseTail = w.leaseTail + 1
  return w.leaseTail - 1
end

local function release(w, slots, at)
  w.used = w.used - slots
  if w.size.bucket then
    owe(w, at, slots, slots)
  end
end

-- lapse frees what is unsettled of a lease.
local function lapse(w, id, at)
  local lease = getLease(w, id)
  if lease then
    redis.call('HDEL', w.key, 'l' .. id)
    release(w, unsettled(lease), at)
  end
end

-- renewedUntil returns the end of the lease that a member has for being frozen rather than dead.
local function renewedUntil(w, member)
  return lastFrozen(member, w.size.lease) + w.size.lease
end

local function keepFrozen(w, member, id)
  w.frozen = w.frozen or {}
  w.frozen[member] = w.frozen[member] or {}
  table.insert(w.frozen[member], id)
end

-- pruneFrozen lets the leases lapse of members that have since died. One that woke has returned its own.
local function pruneFrozen(w, held)
  for member, ids in pairs(w.frozen) do
    local freeAt = renewedUntil(w, member) + held
    if freeAt <= now then
      for _, id in ipairs(ids) do
        lapse(w, id, freeAt)
      end
      w.frozen[member] = nil
    end
  end
  if not next(w.frozen) then
    w.frozen = nil
  end
end

-- prune frees the slots that have left the window.
local function prune(w)
  local held = w.size.bucket and math.max(w.span - w.size.window, 0) or w.span
  while w.head < w.tail do
    local from, slots = get(w, 'c' .. w.head)
    if from + held > now then
      break
    end
    redis.call('HDEL', w.key, 'c' .. w.head)
    release(w, slots, from + held)
    w.head = w.head + 1
  end
  while w.leaseHead < w.leaseTail do
    local lease = getLease(w, w.leaseHead)
    if lease then -- else it was settled in full
      if lease.ends + held > now then
        break
      end
      if lease.member and renewedUntil(w, lease.member) > lease.ends then
        keepFrozen(w, lease.member, w.leaseHead)
      else
        lapse(w, w.leaseHead, lease.ends + held)
      end
    end
    w.leaseHead = w.leaseHead + 1
  end
  if w.frozen then
    pruneFrozen(w, held)
  end
end

-- settle brings a lease up to the totals in s, so to repeat it does no harm. It tells how many
-- slots that gave back, and whether that was all of them.
local function settle(w, s)
  local lease = getLease(w, s.id)
  if not lease or lease.ends ~= s.ends then
    return 0
  end
  local unused = math.min(math.max(s.returned - lease.returned, 0), unsettled(lease))
  w.used = w.used - unused
  lease.returned = lease.returned + unused
  local proved = math.min(s.confirmed - lease.confirmed, unsettled(lease))
  if proved > 0 and now <= lease.ends then
    record(w, proved)
    lease.confirmed = lease.confirmed + proved
  end
  if unsettled(lease) == 0 then
    redis.call('HDEL', w.key, 'l' .. s.id)
  else
    putLease(w, s.id, lease)
  end
  return unused, lease.returned == lease.slots
end

-- overdue sums the slots that other holders have left unconfirmed for long. It keeps a list of the
-- open leases in the queue, so that those which were settled in full are looked for only once.
local function overdue(w, asker)
  local sum = 0
  local function count(id)
    local lease = getLease(w, id)
    if lease and lease.holder ~= asker and (lease.since or lease.ends - w.size.lease) + OVERDUE <= now then
      sum = sum + unsettled(lease)
    end
    return lease
  end
  local candidates = w.open or {}
  for id = math.max(w.listed or 0, w.leaseHead), w.leaseTail - 1 do
    candidates[#candidates + 1] = id
  end
  w.open = {}
  w.listed = w.leaseTail
  for _, id in ipairs(candidates) do
    if id >= w.leaseHead and count(id) then
      w.open[#w.open + 1] = id
    end
  end
  for _, ids in pairs(w.frozen or {}) do
    for _, id in ipairs(ids) do
      count(id)
    end
  end
  return sum
end

-- opensIn returns how long it is at least until that many slots are free, if none is returned.
local function opensIn(w, slots, urgent)
  local short = slots - free(w, urgent)
  if short <= 0 then
    return 0
  end
  if w.size.bucket then
    return math.ceil(short / refillRate(w))
  end
  local from = now -- of a lease that is confirmed at once
  for i = w.head, w.tail - 1 do
    local at, freed = get(w, 'c' .. i)
    short = short - freed
    if short <= 0 or i - w.head == LOOKAHEAD then
      from = at
      break
    end
  end
  if w.leaseHead < w.leaseTail then
    from = math.min(from, (get(w, 'l' .. w.leaseHead)))
  end
  return math.min(from + w.span, w.past and w.past.opens or math.huge) - now
end

-- resize keeps the slots that are counted. What a longer window would have counted besides is no
-- longer known. Members report it; for others, it is taken to have been full at the old rate.
local function resize(w, size)
  local allReport = call.member and not (epoch.stranger and epoch.stranger + size.window > now)
  if size.window > w.size.window and not allReport and not size.bucket then
    local unknown = math.min(math.ceil(size.window / w.size.window - 1) * w.size.max, size.max)
    w.head = w.head - 1
    w.used = w.used + unknown
    put(w, 'c' .. w.head, now - w.span, unknown)
  end
  if w.debt and not size.bucket then
    local slots = math.ceil(owed(w))
    w.used = w.used + slots
    w.debt = nil
    record(w, slots)
  end
  if size.window < w.size.window and w.past then
    w.past.span = 0
    w.past.opens = now
  end
  w.size = size
  w.span = 0
  w.rival = nil
end

-- agree reports whether the caller may use the window at that size, and returns the size that some
-- other limiter gives it, if one does. The size in force stands while another limiter uses it.
-- The last two users are enough to know that.
local function agree(w, size)
  local other = w.users[1]
  if other and other.id == call.id then
    other = w.users[2]
  end
  if size.max ~= w.size.max or size.window ~= w.size.window or size.lease ~= w.size.lease or size.bucket ~= w.size.bucket then
    if other and other.at + PATIENCE > now then
      w.users = { other }
      w.rival = { id = call.id, at = now, size = size }
      return false, w.size
    end
    resize(w, size)
    other = nil
  end
  w.users = { { id = call.id, at = now }, other }
  if w.rival and (w.rival.id == call.id or w.rival.at + PATIENCE <= now) then
    w.rival = nil
  end
  return true, w.rival and w.rival.size
end
