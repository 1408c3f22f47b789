package instance

import (
	"fmt"
	"strings"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/secret"
)

// Store is what Berth keeps of instances. It asks no cluster.
type Store struct {
	DB         *db.DB
	Instances  Records
	Operations OperationRecords
}

// NewStore returns the instances of a database.
func NewStore(d *db.DB, keys *secret.Keyring) Store {
	operations := OperationRecords{db: d, keys: keys}
	return Store{DB: d, Instances: Records{db: d, operations: operations}, Operations: operations}
}

// Storable rewords and bounds a text from Helm or the cluster, and removes what PostgreSQL would refuse.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(fmt.Sprintf("%.2000s", fault.Reword(text)), ""), "\x00", "")
}
