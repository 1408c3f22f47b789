// Package etag has the versions of stored things, and the conditions that a request puts on them (RFC 9110, section 13).
package etag

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/fault"
)

// Version is embedded in a thing that two people may change at once.
type Version struct {
	ETag string `json:"etag" doc:"The version, as in the ETag header. Send it as If-Match to change only what you have seen"`
}

// Tag is the value of the ETag header.
func (v Version) Tag() string { return v.ETag }

// New is a tag that nothing has had before. A counter would repeat itself for a thing that is deleted and made again.
func New() string { return Quote(rand.Text()) }

// Quote makes a tag of a text that has no quotes, commas or spaces.
func Quote(text string) string { return `"` + text + `"` }

// Condition is embedded in the input of a route that changes a thing with a Version. The zero value always holds.
type Condition struct {
	IfMatch     string `header:"If-Match" doc:"The etag that you read. If the thing has changed since, the answer is 412 and nothing changes"`
	IfNoneMatch string `header:"If-None-Match" doc:"With *, only create: if the thing exists, the answer is 412 and nothing changes"`
}

// Unchanged holds while a thing still has the tag that was read. The empty tag is that of a thing which did not exist.
func Unchanged(tag string) Condition {
	if tag == "" {
		return Condition{IfNoneMatch: "*"}
	}
	return Condition{IfMatch: tag}
}

// Check refuses a change to what, such as "user ada", unless the condition holds. current is empty if the thing does not exist.
// The caller must keep other writers out from reading current until it has written.
func (c Condition) Check(what, current string) error {
	switch {
	case c.IfMatch != "" && current == "":
		return fault.Stale.Errorf("%s has been removed since you read it, so nothing was changed: create it anew if you still want it", what)
	case c.IfMatch != "" && !matches(c.IfMatch, current):
		return fault.Stale.Errorf("someone else has changed %s since you read it, so nothing was changed: read it again and repeat your change", what)
	case current != "" && matches(c.IfNoneMatch, current):
		return fault.Stale.Errorf("%s already exists, so nothing was changed: look at it before you replace it", what)
	}
	return nil
}

// matches also takes a tag that a compressing proxy has marked as weak, and one whose quotes a shell has removed.
func matches(header, current string) bool {
	return slices.ContainsFunc(strings.Split(header, ","), func(tag string) bool {
		tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/")
		return tag == "*" || tag == current || Quote(tag) == current
	})
}
