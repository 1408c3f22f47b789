package instance

import "time"

// GPUs are the accelerators that an instance holds, beside their use.
type GPUs struct {
	Held       float64    `json:"held" doc:"In cards. A share of a card is a fraction"`
	Used       *float64   `json:"used,omitempty" doc:"The share of those that is really used, from 0 to 1. Absent if it is not known, which does not mean idle"`
	Missing    string     `json:"missing,omitempty" doc:"Why the use is not known"`
	MeasuredAt *time.Time `json:"measuredAt,omitempty" doc:"Up to when all of its cards have been measured"`
	IdleSince  *time.Time `json:"idleSince,omitempty" doc:"Since when all of its cards have been measured as idle, without a break"`
	StopsAt    *time.Time `json:"stopsAt,omitempty" doc:"When Berth stops it as idle, unless it is used or kept. Set once that has been announced"`
	KeptUntil  *time.Time `json:"keptUntil,omitempty" doc:"Until then it is not announced or stopped as idle"`
}

// ReadingLife is how long a reading of an instance's GPUs is believed.
const ReadingLife = 2 * time.Minute

// Reading is the column shown of gpu_use, which package idle writes. Its JSON is a stored format.
type Reading struct {
	GPUs
	At time.Time `json:"at"`
	// StoppedBy is the operation that has stopped the instance for StopReason.
	StoppedBy  string `json:"stoppedBy,omitempty"`
	StopReason string `json:"stopReason,omitempty"`
}

const readingColumn = `(SELECT shown FROM gpu_use WHERE instance = instances.id)`

// show puts in the summary what still holds of a reading.
func (r *Record) show(reading Reading, now time.Time) {
	if reading.StoppedBy == r.OperationID && (r.Status == Stopped || r.Action == Stop) {
		r.StopReason = reading.StopReason
	}
	if r.GPUs = nil; reading.Held == 0 || r.Status == Stopped && reading.At.Before(r.UpdatedAt) {
		return
	}
	shown := reading.GPUs
	if now.Sub(reading.At) > ReadingLife {
		shown = GPUs{Held: shown.Held, KeptUntil: shown.KeptUntil, Missing: "Berth has not been able to look at the cluster lately"}
	}
	if r.Busy() {
		shown.IdleSince, shown.StopsAt = nil, nil
	}
	if shown.KeptUntil != nil && shown.KeptUntil.Before(now) {
		shown.KeptUntil = nil
	}
	r.GPUs = &shown
}
