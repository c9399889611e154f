-- The script is these files joined: epoch, window, line, exchange. KEYS[1] is the namespace's
-- state, and the other keys are windows. ARGV[1] is a call (see wire.go). Times are microseconds.
local call = cjson.decode(ARGV[1])

local SECOND = 1e6
local STEP = 0.1 * SECOND -- the clock has jumped if it is this much later than the caller expects
local IDLE = 60 * SECOND -- how long a window's key outlives its last slot
local STATE_IDLE_SECONDS = 30 * 24 * 3600

-- An epoch is a stretch of time in which the server has lost nothing.
local epoch = {}
local now

local function info(section, pattern)
  return string.match(redis.call('INFO', section), pattern) or ''
end

local function evictions()
  return info('stats', '\nevicted_keys:(%d+)')
end

local function wallClock()
  local time = redis.call('TIME')
  return time[1] * SECOND + time[2]
end

-- passed returns the time, given the state of the last call, or nil if slots may have been lost.
-- Time moves on by what the wall clock moved, but for steps: one back counts as no time, and one
-- forward shows against the caller's monotonic clock. To count too little time is always safe.
local function passed(began, last, moved)
  local time, seen = last + math.max(moved, 0), call.seen
  if not seen or seen.epoch ~= began then
    return time
  end
  if seen.now > last or time > seen.latest + IDLE / 2 then
    return nil -- older data was restored, or the step was long enough to expire keys
  end
  if time > seen.latest + STEP then
    return math.max(last, seen.earliest)
  end
  return time
end

-- openEpoch reads the time, and begins a new epoch unless the last one is certainly unbroken. The
-- replication ID changes with each restart and promotion, so it also exposes data that is stale.
local function openEpoch(windowMissing)
  local wall = call.clock or wallClock()
  local server = info('replication', '\nmaster_replid:(%x+)')
  local was = redis.call('HMGET', KEYS[1], 'server', 'began', 'now', 'wall', 'evicted', 'trusted')
  if was[1] == server and not (windowMissing and evictions() ~= was[5]) then
    epoch.began, epoch.trusted = tonumber(was[2]), was[6] == '1'
    now = passed(epoch.began, tonumber(was[3]), wall - was[4])
  end
  if not now then
    now, epoch.began, epoch.trusted = wall, wall, false
    redis.call('HSET', KEYS[1], 'server', server, 'began', wall, 'evicted', evictions(), 'trusted', '0')
  end
  redis.call('HSET', KEYS[1], 'now', now, 'wall', wall)
  redis.call('EXPIRE', KEYS[1], STATE_IDLE_SECONDS)
end
