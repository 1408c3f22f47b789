package secret

import (
	"bytes"
	"encoding/json"
)

// SealJSON seals the JSON form of value.
func (r *Keyring) SealJSON(label string, value any) ([]byte, error) {
	plain, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return r.Seal(label, plain), nil
}

// OpenJSON opens what SealJSON made. Numbers of unknown type become json.Number, and so keep their digits.
func (r *Keyring) OpenJSON(label string, sealed []byte, into any) error {
	plain, err := r.Open(label, sealed)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(plain))
	decoder.UseNumber()
	return decoder.Decode(into)
}
