package record

// Queue is a table whose records are put under consecutive IDs and never change, so that they can be
// read back at any time and need not stay in memory.
type Queue interface {
	Table
	// Read passes on a committed record, and some that follow it. A value is valid during the call.
	Read(id uint64, each func(value []byte)) error
}

// Disk is a Store that has queues.
type Disk interface {
	Store
	// Queue returns the named table. The first call must come while the table can still be read back: before
	// the first commit, or during a reload that adds its owner.
	Queue(name string) Queue
}
