package cli

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/price"
)

type priceOptions struct {
	currency, cpu, memory, repriceFrom string
	accelerators                       []string
	clear                              bool
}

// noPrice takes a price away.
const noPrice = "none"

func pricesCommand() *cobra.Command {
	var o priceOptions
	cmd := remoteCommand("prices CLUSTER", "Show a cluster's prices for an hour, or change them", o.run)
	cmd.Long = cmd.Short + ".\n\nFlags change what they name and keep the rest. The price \"none\" takes one away.\n" +
		"Use that has a price keeps it. Use that has none gets the first price that is set for it."
	cmd.Example = "  berth cluster prices prod --currency EUR --cpu 0.03 --memory 0.004 --accelerator nvidia.com/gpu=2.5"
	cmd.Flags().StringVar(&o.currency, "currency", "", "such as EUR, or a unit of your own")
	cmd.Flags().StringVar(&o.cpu, "cpu", "", "the price of one CPU")
	cmd.Flags().StringVar(&o.memory, "memory", "", "the price of one GiB of memory")
	cmd.Flags().StringArrayVar(&o.accelerators, "accelerator", nil, "TYPE=PRICE of a whole card; a resource such as nvidia.com/gpu stands for all its types (repeatable)")
	cmd.Flags().BoolVar(&o.clear, "clear", false, "first take all prices away")
	cmd.Flags().StringVar(&o.repriceFrom, "reprice-from", "", "also apply the prices to all use from this day on, as 2006-01-02")
	return cmd
}

func (o *priceOptions) run(r *remote) error {
	path := client.Path("clusters", r.args[0], "prices")
	prices, err := untilCurrent(func() (price.Prices, error) {
		stored, err := client.Get[price.Prices](r.ctx, r.Client, path)
		if err != nil || !slices.ContainsFunc([]string{"currency", "cpu", "memory", "accelerator", "clear", "reprice-from"}, r.given) {
			return stored, err
		}
		list, err := o.over(r, stored.PriceList)
		if err != nil {
			return stored, err
		}
		return client.Call[price.Prices](r.ctx, r.ifUnchanged(stored.ETag).Client, http.MethodPut, client.Query(path, "repriceFrom", o.repriceFrom), list)
	})
	if err != nil {
		return err
	}
	err = r.show(prices, func() { r.table(priceRows(prices)) })
	for _, warning := range prices.Warnings {
		r.note("warning: %s", warning.Message)
	}
	return err
}

func (o *priceOptions) over(r *remote, list price.PriceList) (_ price.PriceList, err error) {
	if o.clear {
		list = price.PriceList{Currency: list.Currency, AcceleratorHour: map[string]float64{}}
	}
	if setIfGiven(r, "currency", &list.Currency, o.currency); list.Currency == "" {
		return list, fmt.Errorf("cluster %s has no prices yet: give --currency too, such as EUR", r.args[0])
	}
	for flag, field := range map[string]**float64{"cpu": &list.CPUHour, "memory": &list.MemoryGiBHour} {
		if r.given(flag) {
			if *field, err = parsePrice(flag, r.cmd.Flag(flag).Value.String()); err != nil {
				return list, err
			}
		}
	}
	for _, entry := range o.accelerators {
		name, text, found := strings.Cut(entry, "=")
		if !found {
			return list, fmt.Errorf("--accelerator %s: give TYPE=PRICE, such as nvidia.com/gpu=2.5", entry)
		}
		amount, err := parsePrice("accelerator", text)
		if err != nil {
			return list, err
		}
		if delete(list.AcceleratorHour, name); amount != nil {
			list.AcceleratorHour[name] = *amount
		}
	}
	// JSON could not even carry some numbers to the server.
	return list.Normalised()
}

func parsePrice(flag, text string) (*float64, error) {
	if text == noPrice {
		return nil, nil
	}
	amount, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, fmt.Errorf("--%s: %q is no price: give a number such as 2.5, or %s", flag, text, noPrice)
	}
	return &amount, nil
}

// priceRows also lists the cluster's types that have no price of their own.
func priceRows(p price.Prices) [][]string {
	worded := func(amount *float64) string {
		return wordIf(amount == nil, "unpriced", price.Text(amount)+" "+p.Currency)
	}
	rows := [][]string{{"ONE HOUR OF", "PRICE"}, {"1 CPU", worded(p.CPUHour)}, {"1 GiB of memory", worded(p.MemoryGiBHour)}}
	cards := map[string]string{}
	for _, name := range p.Types {
		cards[name] = wordIf(slices.Contains(p.Unpriced, name), "unpriced", "")
	}
	for name, amount := range p.AcceleratorHour {
		cards[name] = worded(&amount)
	}
	for _, name := range slices.Sorted(maps.Keys(cards)) {
		rows = append(rows, []string{name, cmp.Or(cards[name], "that of its resource")})
	}
	return rows
}
