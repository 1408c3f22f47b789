package admit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/secret"
)

const keyLifetime = 24 * time.Hour

// requestKeys is the table of the answers that a repeated request gets again.
type requestKeys struct {
	db      *db.DB
	keyring *secret.Keyring
}

// requestKey is a user's Idempotency-Key and the request that came with it. With an empty name it does nothing.
type requestKey struct{ actor, name, fingerprint string }

// remembered is sealed whole, since a digest of values would let a weak password be guessed.
type remembered struct {
	Fingerprint string            `json:"fingerprint"`
	Answer      instance.Instance `json:"answer"`
}

func keyOf(ctx context.Context, name string, request ...any) requestKey {
	if name == "" {
		return requestKey{}
	}
	data, _ := json.Marshal(request) // It was decoded from JSON.
	return requestKey{actor: authz.CallerOf(ctx).Name, name: digest([]byte(name)), fingerprint: digest(data)}
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (k requestKey) label() string { return "idempotency/" + k.actor + "/" + k.name }

// once runs do unless the key has an answer already. It asks again after a failure,
// which may be that of losing to the same request on another connection.
func (s requestKeys) once(ctx context.Context, key requestKey, do func() (instance.Instance, error)) (instance.Instance, error) {
	if answer, found, err := s.recall(ctx, key); found || err != nil {
		return answer, err
	}
	result, err := do()
	if err != nil {
		if answer, found, recallErr := s.recall(ctx, key); found {
			return answer, recallErr
		}
	}
	return result, err
}

func (s requestKeys) recall(ctx context.Context, key requestKey) (answer instance.Instance, found bool, err error) {
	if key.name == "" {
		return answer, false, nil
	}
	var sealed []byte
	err = s.db.Row(ctx, `SELECT answer_sealed FROM idempotency_keys WHERE actor = $1 AND name = $2`, key.actor, key.name).Scan(&sealed)
	if db.IsMissing(err) {
		return answer, false, nil
	}
	var earlier remembered
	if err == nil {
		err = s.keyring.OpenJSON(key.label(), sealed, &earlier)
	}
	if err == nil && earlier.Fingerprint != key.fingerprint {
		return answer, true, fault.Invalid.Errorf("this idempotency key was already used for a different request")
	}
	return earlier.Answer, err == nil, err
}

// remember belongs in the transaction that accepts the operation.
func (s requestKeys) remember(ctx context.Context, key requestKey, answer instance.Instance) error {
	if key.name == "" {
		return nil
	}
	sealed, err := s.keyring.SealJSON(key.label(), remembered{Fingerprint: key.fingerprint, Answer: answer})
	if err != nil {
		return err
	}
	_, err = s.db.Exec(ctx, `INSERT INTO idempotency_keys (actor, name, answer_sealed, created_at) VALUES ($1, $2, $3, $4)`,
		key.actor, key.name, sealed, db.Now())
	return err
}

func (s requestKeys) tidy(ctx context.Context) error {
	_, err := s.db.Exec(ctx, `DELETE FROM idempotency_keys WHERE created_at < $1`, db.Now().Add(-keyLifetime))
	return err
}
