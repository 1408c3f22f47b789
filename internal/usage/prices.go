package usage

import (
	"context"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/price"
)

// SetPrices replaces a cluster's prices. Hours that have a price keep it, and those that have none get the first that is set for them.
// With repriceFrom, a day, the cluster's hours from that day on are priced anew as well.
func (m *Meter) SetPrices(ctx context.Context, cluster string, list price.PriceList, when etag.Condition, repriceFrom string) (stored price.Prices, err error) {
	err = m.DB.Locked(ctx, useLock, func(ctx context.Context) error {
		before, err := m.prices().Get(ctx, cluster)
		if err != nil {
			return err
		}
		if stored, err = m.prices().Put(ctx, cluster, list, when); err != nil || repriceFrom == "" && !pricesMore(before.PriceList, stored.PriceList) {
			return err
		}
		return m.priceThePast(ctx, cluster, stored.PriceList, repriceFrom)
	})
	return stored, err
}

// pricesMore spares a mere change of amounts the reading of all the use.
func pricesMore(before, after price.PriceList) bool {
	for name := range after.AcceleratorHour {
		if _, had := before.AcceleratorHour[name]; !had {
			return true
		}
	}
	return before.CPUHour == nil && after.CPUHour != nil || before.MemoryGiBHour == nil && after.MemoryGiBHour != nil
}

func (m *Meter) priceThePast(ctx context.Context, cluster string, list price.PriceList, from string) error {
	const open = `cluster = $1 AND (price IS NULL OR $2 <> '' AND day >= $2)`
	items, err := db.All(ctx, m.DB, func(row db.Row) (item price.Item, err error) {
		err = row.Scan(&item.Resource, &item.Type)
		return item, err
	}, `SELECT DISTINCT resource, accelerator FROM daily_use WHERE `+open, cluster, from)
	if err != nil {
		return err
	}
	for _, item := range items {
		each, currency := list.Of(item), list.Currency
		if each == nil && from == "" {
			continue
		} else if each == nil {
			currency = ""
		}
		if _, err := m.DB.Exec(ctx, `UPDATE daily_use SET price = $5, currency = $6 WHERE resource = $3 AND accelerator = $4 AND `+open,
			cluster, from, string(item.Resource), item.Type, each, currency); err != nil {
			return err
		}
	}
	return nil
}
