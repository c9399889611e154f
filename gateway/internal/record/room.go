package record

// Room says how much a store can still write.
type Room int

// The degrees of Room, from most to least.
const (
	RoomEnough   Room = iota
	RoomReserve       // the disk is full, and commits use what was set aside
	RoomLastHalf      // half of that is gone too
)
