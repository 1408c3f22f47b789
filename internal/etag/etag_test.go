package etag

import (
	"errors"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/fault"
)

func TestConditions(t *testing.T) {
	for _, test := range []struct {
		Condition
		current, refusal string
	}{
		{Condition{}, "", ""},
		{Condition{}, `"a"`, ""},
		{Unchanged(`"a"`), `"a"`, ""},
		{Unchanged(`"a"`), `"b"`, "someone else has changed user ada"},
		{Unchanged(`"a"`), "", "user ada has been removed"},
		{Unchanged(""), "", ""},
		{Unchanged(""), `"a"`, "user ada already exists"},
		{Condition{IfMatch: `"b", W/"a"`}, `"a"`, ""},
		{Condition{IfMatch: "a"}, `"a"`, ""},
		{Condition{IfMatch: "*"}, `"a"`, ""},
		{Condition{IfMatch: "*"}, "", "has been removed"},
		{Condition{IfMatch: `"*"`}, `"a"`, "has changed"},
		{Condition{IfMatch: `""`}, `"a"`, "has changed"},
		{Condition{IfNoneMatch: `"b"`}, `"a"`, ""},
		{Condition{IfMatch: `"a"`, IfNoneMatch: "*"}, `"a"`, "already exists"},
	} {
		err := test.Check("user ada", test.current)
		if test.refusal == "" && err != nil || test.refusal != "" && (!errors.Is(err, fault.Stale) || !strings.Contains(err.Error(), test.refusal)) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
