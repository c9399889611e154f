
-- Members leave notes for each other in the state's hash, so that notes and epoch are lost together.
--   m:<name> = a record of the member's calls
--   n:<name> = its note, which only members read

local records = {} -- those that this call has read

local function getRecord(name)
  local record = records[name] or get({ key = KEYS[1] }, 'm:' .. name)
  if not record or record.epoch ~= epoch.began then
    record = { epoch = epoch.began, heard = now, keep = IDLE, taken = 0 }
  end
  records[name] = record
  return record
end

local function putRecord(name, record)
  record.stored = true
  put({ key = KEYS[1] }, 'm:' .. name, record)
end

local function ownRecord()
  return getRecord(call.member.name)
end

-- isConnected reports whether a limiter is subscribed to its channel: see Limiter.Channel. A user who may
-- not ask gets an error, which has no count.
local function isConnected(id)
  local channel = string.gsub(KEYS[1], 'state$', 'alive:' .. id)
  return (redis.pcall('PUBSUB', 'NUMSUB', channel)[2] or 0) > 0
end

-- lastFrozen returns when a member was last found too silent to have renewed its leases, and yet
-- connected, or 0. Its sockets are open then, and may still deliver what they hold.
local function lastFrozen(name, lease)
  local record = getRecord(name)
  if record.caller and record.heard + lease / 3 <= now and isConnected(record.caller) then
    record.frozen = now
    putRecord(name, record)
  end
  return record.frozen or 0
end

-- isNews reports whether the member's uses have yet to be counted, and notes that they now are.
local function isNews(member)
  local record = ownRecord()
  if record.caller == call.id and record.serial >= member.serial then
    return false
  end
  record.caller = call.id
  record.serial = member.serial
  return true
end

-- postNotes stores the member's own note, and what it last heard of others, unless better is known.
local function postNotes(member)
  for _, note in ipairs(member.notes or {}) do
    local isOwn = note.name == member.name
    local record = isOwn and ownRecord() or getRecord(note.name)
    local heard = now - tonumber(note.age)
    if isOwn or not record.noted or not record.firsthand and record.heard < heard then
      record.noted = true
      record.firsthand = isOwn
      record.heard = heard
      record.keep = tonumber(note.keep)
      record.taken = note.taken
      putRecord(note.name, record)
      redis.call('HSET', KEYS[1], 'n:' .. note.name, note.text)
    end
  end
end

local function reserveOf(holder)
  return call.member.name .. ':' .. holder
end

local function putReserve(w, holder, slots)
  w.reserves = w.reserves or {}
  w.reserves[reserveOf(holder)] = slots > 0 and { slots = slots, at = now } or nil
end

local grown = {} -- by window and holder: what this call's grants have added to a reserve

-- growReserve keeps slots for cancelling the orders that a grant will open, before any other holder can take them.
local function growReserve(w, holder, slots)
  local reserve = w.reserves and w.reserves[reserveOf(holder)]
  putReserve(w, holder, slots + (reserve and reserve.slots or 0))
  grown[w.key .. holder] = slots + (grown[w.key .. holder] or 0)
end

-- reservedBesides sums what is to be left free, and that a holder's requests do not allow for themselves.
local function reservedBesides(w, holder)
  local sum = grown[w.key .. holder] or 0
  for whose, reserve in pairs(w.reserves or {}) do
    if reserve.at + w.span <= now then
      w.reserves[whose] = nil
    elseif whose ~= reserveOf(holder) then
      sum = sum + reserve.slots
    end
  end
  return sum
end

local function signOff(member, granted)
  local record = ownRecord()
  record.taken = record.taken + granted
  if member.mark then
    record.mark = member.mark
    record.heard = now
  end
  putRecord(member.name, record)
end

-- readNotes drops the records that have had their time, and returns the rest as JSON. Durations are
-- text, since cjson would round large numbers. Members read twice a second, so this also keeps watch on
-- one that is frozen.
local function readNotes()
  local function text(number)
    return string.format('%.0f', number)
  end
  local notes = {}
  for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
    local name = string.match(field, '^m:(.*)')
    local record = name and getRecord(name)
    if record and (not record.stored or math.max(record.heard, lastFrozen(name, call.lease)) + record.keep <= now) then
      redis.call('HDEL', KEYS[1], field, 'n:' .. name)
    elseif record and record.noted then
      notes[name] = {
        text = redis.call('HGET', KEYS[1], 'n:' .. name),
        firsthand = record.firsthand,
        age = text(now - record.heard),
        keep = text(record.keep),
        taken = record.taken,
        mark = record.mark,
        frozen = record.frozen == now,
      }
    end
  end
  return cjson.encode({ notes = notes, stranger = epoch.stranger and text(now - epoch.stranger), connected = isConnected(call.id) })
end

