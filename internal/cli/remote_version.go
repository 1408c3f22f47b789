package cli

import (
	"fmt"
	"net/http"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/etag"
)

// ifUnchanged is r for changing a thing that was read with this tag. With no tag, it only creates.
func (r *remote) ifUnchanged(tag string) *remote {
	conditional := *r
	conditional.Client = r.When(etag.Unchanged(tag))
	return &conditional
}

// asRead is ifUnchanged for the thing at path as it is now, so that an answer to a question holds for that and no later version.
func (r *remote) asRead(path string) (*remote, error) {
	stored, err := client.Get[etag.Version](r.ctx, r.Client, path)
	return r.ifUnchanged(stored.ETag), err
}

// lookUp reads a thing that may not exist. It is then the zero value, which has no tag.
func lookUp[T any](r *remote, path string) (T, error) {
	stored, err := client.Get[T](r.ctx, r.Client, path)
	if client.StatusOf(err) == http.StatusNotFound {
		err = nil
	}
	return stored, err
}

func isStale(err error) bool { return client.StatusOf(err) == http.StatusPreconditionFailed }

// untilCurrent repeats a change that reads a thing and lays its flags over it, if someone else has saved in between.
func untilCurrent[T any](change func() (T, error)) (changed T, err error) {
	for range 10 {
		if changed, err = change(); !isStale(err) {
			break
		}
	}
	return changed, err
}

// existsAlready refuses to add what is there, and names the deliberate way to replace it.
func existsAlready(what, command string) error {
	return fmt.Errorf("%s already exists, so nothing was changed: `%s` replaces it", what, command)
}
