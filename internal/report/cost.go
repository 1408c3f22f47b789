package report

import (
	"fmt"
	"strings"
)

// Cost is what a release would cost at its cluster's prices, once its rollout has ended.
type Cost struct {
	PerDay       float64  `json:"perDay" doc:"Of the pods that keep running, without what is unpriced"`
	Currency     string   `json:"currency"`
	Before       *float64 `json:"before,omitempty" doc:"For an upgrade: the same of the pods that it has now"`
	WhileJobsRun float64  `json:"whileJobsRun,omitempty" doc:"What its Jobs add for each day that they all run"`
	Unpriced     []string `json:"unpriced,omitempty" doc:"What it holds that has no price: cpu, memory, or types of accelerators"`
	Partial      bool     `json:"partial,omitempty" doc:"It may lead to pods that Berth cannot foresee, which are not counted"`
}

// Money words an amount. One that is less than a hundredth does not read as nothing.
func Money(amount float64, currency string) string {
	if amount > 0 && amount < 0.005 {
		return "under 0.01 " + currency
	}
	return fmt.Sprintf("%.2f %s", amount, currency)
}

func (p *printer) cost(c *Cost) {
	if c == nil {
		return
	}
	p.line("%s %s\n", p.paint("cost:", cyan), Plain(c.String()))
}

func (c *Cost) String() string { return strings.Join(c.phrases(), "; ") }

func (c *Cost) phrases() (phrases []string) {
	least := ""
	if c.Partial || len(c.Unpriced) > 0 {
		least = "at least "
	}
	lasting := c.PerDay > 0 || c.WhileJobsRun == 0 && len(c.Unpriced) == 0
	if lasting {
		phrases = append(phrases, least+Money(c.PerDay, c.Currency)+" a day")
	}
	if c.Before != nil && (*c.Before > 0 || lasting) {
		phrases = append(phrases, "it costs "+Money(*c.Before, c.Currency)+" a day now")
	}
	switch {
	case c.WhileJobsRun > 0 && lasting:
		phrases = append(phrases, Money(c.WhileJobsRun, c.Currency)+" a day more while its Jobs run")
	case c.WhileJobsRun > 0:
		phrases = append([]string{least + Money(c.WhileJobsRun, c.Currency) + " a day while its Jobs run"}, phrases...)
	}
	if len(c.Unpriced) > 0 {
		phrases = append(phrases, "no price is set for "+strings.Join(c.Unpriced, ", "))
	}
	if c.Partial {
		phrases = append(phrases, "pods that Berth cannot foresee are not counted")
	}
	return phrases
}
