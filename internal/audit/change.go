package audit

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
)

// ChangeKind says whether a setting was there before, and is there afterwards.
type ChangeKind string

const (
	Added    ChangeKind = "added"
	Replaced ChangeKind = "changed"
	Removed  ChangeKind = "removed"
)

// Change is what became of one setting. Its JSON is a stored format.
type Change struct {
	Field string     `json:"field" doc:"The setting, such as role or quota"`
	Key   string     `json:"key,omitempty" doc:"Which entry of it, such as a quota's key or a value's path"`
	Kind  ChangeKind `json:"kind" enum:"added,changed,removed"`
	From  string     `json:"from,omitempty" doc:"Like to, it is left out for a secret and for a chart's value"`
	To    string     `json:"to,omitempty"`
}

// The fields whose keys are names that the filters look for.
const (
	// RoleField and DefaultField are by workspace: a user's role there, and whether a preset is its default.
	RoleField    = "role"
	DefaultField = "defaultIn"
	// MemberField is by user.
	MemberField = "member"
)

// Diff collects changes. Its methods pass over what is the same, and take the empty text for a setting that is not there.
type Diff []Change

// Text compares a setting that is no secret.
func (d *Diff) Text(field, from, to string) { d.Entry(field, "", from, to) }

// Flag compares a setting that is on or off.
func (d *Diff) Flag(field string, from, to bool) {
	d.Text(field, strconv.FormatBool(from), strconv.FormatBool(to))
}

// Address is Text for a URL, without the user and the query, which may hold a secret.
func (d *Diff) Address(field, from, to string) {
	if bare(from) == bare(to) {
		d.Secret(field, "", from, to)
	} else {
		d.Text(field, bare(from), bare(to))
	}
}

// Entry is Text for one entry of a setting.
func (d *Diff) Entry(field, key, from, to string) {
	if from != to {
		*d = append(*d, Change{Field: field, Key: clip(key), Kind: kindOf(from, to), From: clip(from), To: clip(to)})
	}
}

// Secret is Entry without the contents.
func (d *Diff) Secret(field, key, from, to string) {
	if from != to {
		*d = append(*d, Change{Field: field, Key: clip(key), Kind: kindOf(from, to)})
	}
}

// Map compares each entry.
func (d *Diff) Map(field string, from, to map[string]string) {
	for _, key := range keysOf(from, to) {
		d.Entry(field, key, from[key], to[key])
	}
}

// List names all the items that came and went, as keys.
func (d *Diff) List(field string, from, to []string) {
	was, is := setOf(from), setOf(to)
	for _, item := range keysOf(was, is) {
		d.Secret(field, item, was[item], is[item])
	}
}

// Note adds the changes to the running request's event. In a transaction they count only if that commits.
// Outside of one, call it once the change has been made.
func (d Diff) Note(ctx context.Context) {
	if r, ok := ctx.Value(requestKey{}).(*Request); ok {
		r.add(ctx, d)
	}
}

func kindOf(from, to string) ChangeKind {
	switch {
	case from == "":
		return Added
	case to == "":
		return Removed
	}
	return Replaced
}

func bare(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

func keysOf(a, b map[string]string) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func setOf(items []string) map[string]string {
	set := map[string]string{}
	for _, item := range items {
		set[item] = "listed"
	}
	return set
}
