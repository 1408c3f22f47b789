package report

import "time"

// Wait is a request's place in the line for a cluster's room. It names no other workspace and none of their releases.
type Wait struct {
	Description string       `json:"description" doc:"The place in line and what is short. It holds no time of day"`
	Position    int          `json:"position" doc:"From 1, among the requests that want the same room"`
	Short       []WaitShort  `json:"short" nullable:"false"`
	RoomAt      *time.Time   `json:"roomAt,omitempty" doc:"When known expiries make room for it, after those that are ahead. Room may come sooner"`
	ComesBack   []WaitReturn `json:"comesBack,omitempty" doc:"What known expiries give back of what is short, until there is room"`
	CommandLine string       `json:"commandLine,omitempty" doc:"How to wait in a terminal"`
}

// WaitShort is an amount that a request waits for.
type WaitShort struct {
	Resource string `json:"resource" doc:"A resource, or a key of a quota"`
	Amount   string `json:"amount" doc:"A Kubernetes quantity"`
	Of       string `json:"of" enum:"quota,nodes,line" doc:"Line means that the room is there, and that earlier requests wait for it"`
}

// WaitReturn is an amount that comes back at a known time.
type WaitReturn struct {
	Resource string    `json:"resource"`
	Amount   string    `json:"amount" doc:"A Kubernetes quantity"`
	At       time.Time `json:"at"`
}

// wait is the offer beside the fix.
func (p *printer) wait(w *Wait) {
	if w == nil {
		return
	}
	sentence := w.Description
	if p.options.WordWait != nil {
		sentence = p.options.WordWait(w)
	}
	if w.CommandLine == "" {
		p.line("Only room is lacking, so it can run later.")
		return
	}
	p.line("Only room is lacking, so it can wait:")
	p.line("  %s", Plain(w.CommandLine))
	p.line("  # %s", Plain(sentence))
}
