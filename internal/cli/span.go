package cli

import (
	"errors"
	"time"

	"github.com/prometheus/common/model"
)

// span is a flag's length of time, which unlike Go's own can be written in days and weeks.
type span struct{ time.Duration }

func (s *span) Set(text string) error {
	parsed, err := model.ParseDuration(text)
	if err != nil {
		return errors.New("write a length of time such as 90m, 12h or 7d")
	}
	s.Duration = time.Duration(parsed)
	return nil
}

func (s *span) String() string {
	return wordIf(s.Duration == 0, "", model.Duration(s.Duration).String())
}

func (s *span) Type() string { return "duration" }
