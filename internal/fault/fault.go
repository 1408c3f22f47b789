// Package fault is the vocabulary of errors that are meant for the caller to read.
// Any other error is Berth's own, and the API logs it without showing it.
package fault

import (
	"errors"
	"fmt"
)

// Kind says whose move it is. Test for one with errors.Is.
type Kind string

const (
	Invalid         Kind = "invalid"
	Unauthenticated Kind = "unauthenticated"
	Forbidden       Kind = "forbidden"
	NotFound        Kind = "not-found"
	Conflict        Kind = "conflict"
	TooLarge        Kind = "too-large"
	TooMany         Kind = "too-many"
	// Stale means that the request was for another version of the thing than the one that is stored.
	Stale Kind = "stale"
	// Unavailable means that a cluster, a registry or another service did not answer as it should.
	Unavailable Kind = "unavailable"
	// Busy means that load kept Berth from an answer. It says nothing about the request, which can be sent again.
	Busy Kind = "busy"
)

func (k Kind) Error() string { return string(k) }

// Errorf makes an error of this kind. The caller sees its text, so it must hold no secret.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, cause: fmt.Errorf(format, args...)}
}

// Fieldf is Errorf for an error that belongs beside one field of the request's body.
func (k Kind) Fieldf(field, format string, args ...any) error {
	return &Error{Kind: k, Field: field, cause: fmt.Errorf(format, args...)}
}

// Error is an error of some Kind.
type Error struct {
	Kind  Kind
	Field string
	cause error
}

func (e *Error) Error() string { return e.cause.Error() }

// Unwrap lets errors.Is find both the kind and what was wrapped with %w.
func (e *Error) Unwrap() []error { return []error{e.Kind, e.cause} }

// KindOf is the outermost kind in err, or "" if there is none.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

// WithCommandLine adds to err how to follow its advice in a terminal. Its text stays free of commands and flags, for the console.
func WithCommandLine(err error, format string, args ...any) error {
	return &commandLine{err, fmt.Sprintf(format, args...)}
}

type commandLine struct {
	error
	text string
}

func (c *commandLine) Unwrap() error { return c.error }

// CommandLineOf is what WithCommandLine has added to err, or "".
func CommandLineOf(err error) string {
	if c, ok := errors.AsType[*commandLine](err); ok {
		return c.text
	}
	return ""
}
