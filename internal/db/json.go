package db

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"fmt"
)

// JSON keeps V in a TEXT column. As an argument V is the value, and in Scan a pointer to it.
// Numbers of unknown type are read as json.Number, so they keep their digits.
type JSON struct{ V any }

// Value implements driver.Valuer.
func (j JSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.V)
	return string(data), err
}

// Scan implements sql.Scanner. NULL leaves V as it is.
func (j JSON) Scan(column any) error {
	if column == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(fmt.Appendf(nil, "%s", column)))
	decoder.UseNumber()
	return decoder.Decode(j.V)
}
