package price

import (
	"context"
	"strconv"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
)

// Prices are a cluster's list as it is stored, beside what the cluster has.
type Prices struct {
	PriceList
	etag.Version
	Types    []string       `json:"types" doc:"The types of accelerators that the cluster has now"`
	Unpriced []string       `json:"unpriced" doc:"Those of them that have no price"`
	Warnings []PriceWarning `json:"warnings,omitempty"`

	// Edition tells the list from the cluster's earlier ones. It is 0 if there has been none.
	Edition int64 `json:"-"`
}

// PriceWarning is about a price that is stored, and probably not as meant.
type PriceWarning struct {
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// Store is the table of prices.
type Store struct{ DB *db.DB }

// Get gives an empty list, with no version, for a cluster that has never had prices.
func (s Store) Get(ctx context.Context, cluster string) (Prices, error) {
	p := Prices{PriceList: PriceList{AcceleratorHour: map[string]float64{}}, Types: []string{}, Unpriced: []string{}}
	err := s.DB.Row(ctx, `SELECT p.list, coalesce(p.edition, 0), coalesce(p.etag, '') FROM clusters c LEFT JOIN prices p ON p.cluster = c.name WHERE c.name = $1`, cluster).
		Scan(db.JSON{V: &p.PriceList}, &p.Edition, &p.ETag)
	if db.IsMissing(err) {
		return p, NoCluster(cluster)
	}
	return p, err
}

// NoCluster is also the answer to someone who has no business with the cluster.
func NoCluster(name string) error { return fault.NotFound.Errorf("there is no cluster %q", name) }

// Put replaces a cluster's list. The caller keeps other writers out.
func (s Store) Put(ctx context.Context, cluster string, list PriceList, when etag.Condition) (Prices, error) {
	p, err := s.Get(ctx, cluster)
	if err != nil {
		return p, err
	}
	if list, err = list.Normalised(); err != nil {
		return p, err
	}
	if err := when.Check("the price list of cluster "+cluster, p.ETag); err != nil {
		return p, err
	}
	changes(p.PriceList, list).Note(ctx)
	// A counter would start again for a cluster that is added anew, whose use is still there.
	p.PriceList, p.Edition, p.ETag = list, max(p.Edition+1, db.Now().Unix()), etag.New()
	_, err = s.DB.Exec(ctx, `INSERT INTO prices (cluster, list, edition, etag) VALUES ($1, $2, $3, $4)
		ON CONFLICT (cluster) DO UPDATE SET list = excluded.list, edition = excluded.edition, etag = excluded.etag`, cluster, db.JSON{V: list}, p.Edition, p.ETag)
	return p, err
}

func changes(from, to PriceList) (diff audit.Diff) {
	diff.Text("currency", from.Currency, to.Currency)
	diff.Text("cpuHour", Text(from.CPUHour), Text(to.CPUHour))
	diff.Text("memoryGiBHour", Text(from.MemoryGiBHour), Text(to.MemoryGiBHour))
	diff.Map("acceleratorHour", texts(from.AcceleratorHour), texts(to.AcceleratorHour))
	return diff
}

// Text is a price with all its digits, or "" for none.
func Text(amount *float64) string {
	if amount == nil {
		return ""
	}
	return strconv.FormatFloat(*amount, 'f', -1, 64)
}

func texts(amounts map[string]float64) map[string]string {
	all := map[string]string{}
	for name, amount := range amounts {
		all[name] = Text(&amount)
	}
	return all
}
