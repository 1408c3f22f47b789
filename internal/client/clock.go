package client

import (
	"net/http"
	"time"
)

// dateSlack is how far a Date header may be from an equal clock: it has whole seconds, and takes time to arrive.
const dateSlack = 3 * time.Second

// Now is the time on the server's clock, as its last answer told it. Before any answer it is this machine's.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

func (c *Client) setClock(answer http.Header) {
	date, err := http.ParseTime(answer.Get("Date"))
	if err != nil {
		return
	}
	ahead := time.Until(date)
	if ahead.Abs() < dateSlack {
		ahead = 0
	}
	c.ahead.Store(int64(ahead))
}
