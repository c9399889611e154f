-- The script is these files joined: epoch, members, bucket, window, past, shares, line, exchange. KEYS[1] is
-- the namespace's state, and the other keys are windows. ARGV[1] is a call (see wire.go). Times are
-- microseconds.
--
-- Release 0.1.0 runs its own script on the same keys during an upgrade. What it reads keeps its
-- meaning, and what it does not write may be missing.
local call = cjson.decode(ARGV[1])

local SECOND = 1e6
local STEP = 0.1 * SECOND -- the clock has jumped if it is this much later than the caller expects
local IDLE = 60 * SECOND -- how long a window's key outlives its last slot
local STATE_IDLE_SECONDS = 30 * 24 * 3600
local LONG_AGO = 1

-- An epoch is a stretch of time in which the server has lost nothing.
local epoch = {}
local now

local function get(hash, field)
  local entry = redis.call('HGET', hash.key, field)
  if entry then
    return cmsgpack.unpack(entry)
  end
end

local function put(hash, field, ...)
  redis.call('HSET', hash.key, field, cmsgpack.pack(...))
end

local function info(section, pattern)
  return string.match(redis.call('INFO', section), pattern) or ''
end

local function evictions()
  return info('stats', '\nevicted_keys:(%d+)')
end

local function process()
  return info('server', '\nrun_id:(%x+)')
end

local function readState(...)
  local state, fields = {}, { ... }
  for i, value in ipairs(redis.call('HMGET', KEYS[1], ...)) do
    state[fields[i]] = value
  end
  return state
end

local function wallClock()
  local time = redis.call('TIME')
  return time[1] * SECOND + time[2]
end

-- passed returns the time, given the state of the last call, or nil if slots may have been lost.
-- Time moves on by what the wall clock moved, but for steps: one back counts as no time, and one
-- forward shows against the caller's monotonic clock. To count too little time is always safe.
local function passed(began, last, moved)
  local time = last + math.max(moved, 0)
  local seen = call.seen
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

-- sameData reports whether this server has held the data since the call that noted those IDs. The
-- replication ID changes with each restart and promotion, but also when a master gets its first
-- replica or drops its backlog. Only a promotion keeps the former ID as a second one.
local function sameData(server, wasServer, wasProcess)
  return server == wasServer or process() == wasProcess and info('replication', '\nmaster_replid2:0*(%x*)') == ''
end

-- noteStranger records a call by a limiter that will not report its use after a loss.
local function noteStranger(at)
  epoch.stranger = at
  redis.call('HSET', KEYS[1], 'stranger', at)
end

-- openEpoch reads the time, and begins a new epoch unless the last one is certainly unbroken.
local function openEpoch(windowMissing)
  local wall = call.clock or wallClock()
  local server = info('replication', '\nmaster_replid:(%x+)')
  local was = readState('server', 'process', 'began', 'now', 'wall', 'evicted', 'trusted', 'stranger', 'echo')
  if was.server and sameData(server, was.server, was.process) and not (windowMissing and evictions() ~= was.evicted) then
    now = passed(tonumber(was.began), tonumber(was.now), wall - was.wall)
  end
  if now then
    epoch.began = tonumber(was.began)
    epoch.trusted = was.trusted == '1'
    epoch.stranger = tonumber(was.stranger)
    if was.echo ~= was.now then -- release 0.1.0 made the last call: it writes no echo
      noteStranger(was.echo and now or LONG_AGO)
      redis.call('HSET', KEYS[1], 'process', process())
    end
  else
    now = wall
    epoch.began = wall
    redis.call('HSET', KEYS[1], 'process', process(), 'began', wall, 'evicted', evictions(), 'trusted', '0', 'stranger', '')
  end
  redis.call('HSET', KEYS[1], 'server', server, 'now', now, 'echo', now, 'wall', wall)
  redis.call('EXPIRE', KEYS[1], STATE_IDLE_SECONDS)
end
