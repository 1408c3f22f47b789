package cause

const (
	// Objects are those of the kind in the gap's Object, in its namespace if it has one.
	Objects Part = "objects"
	// Unread means that the snapshot lacks them. Detail is why, as the snapshot has recorded it.
	Unread Reason = "unread"
)
