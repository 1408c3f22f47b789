package db

import "cmp"

// Page asks for part of a list. Queries read it as: WHERE key > After ORDER BY key LIMIT Fetch().
type Page struct {
	After string `query:"after" maxLength:"512" doc:"The previous page's next"`
	Limit int    `query:"limit" minimum:"1" maximum:"500" default:"100"`
}

// List is one page of a list.
type List[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next" doc:"Pass as after to get the next page; empty on the last one"`
}

// Fetch is the number of rows to read: one more than the page holds, to learn whether another follows.
func (p Page) Fetch() int { return cmp.Or(p.Limit, 100) + 1 }

// Cut makes the page from up to Fetch items, sorted by key.
func Cut[T any](p Page, items []T, key func(T) string) List[T] {
	size := p.Fetch() - 1
	if len(items) <= size {
		return List[T]{Items: append([]T{}, items...)}
	}
	return List[T]{Items: items[:size], Next: key(items[size-1])}
}
