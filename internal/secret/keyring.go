// Package secret encrypts what Berth stores, with XChaCha20-Poly1305.
//
// A sealed value is: format (1 byte), key id (8), label digest (16), nonce (24), ciphertext and tag.
// The first three are authenticated. A column that holds one has a name that ends in _sealed.
package secret

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	format     = 1
	idSize     = 8
	labelSize  = 16
	headerSize = 1 + idSize + labelSize
	nonceSize  = chacha20poly1305.NonceSizeX
)

var (
	// ErrUnknownKey means that the value was sealed with a key that the keyring lacks.
	ErrUnknownKey = errors.New("it was encrypted with another key")
	// ErrDamaged means that the value was changed, cut or moved since it was sealed.
	ErrDamaged = errors.New("the encrypted value is damaged")
)

// Keyring seals with its first key and opens with any.
type Keyring struct {
	keys atomic.Pointer[[]key]
	// file is where the keys came from, if from a file.
	file string
}

func (r *Keyring) current() []key { return *r.keys.Load() }

type key struct {
	id   []byte
	aead cipher.AEAD
}

// NewKey is a random key in the form that Parse reads.
func NewKey() string {
	return base64.StdEncoding.EncodeToString(random(chacha20poly1305.KeySize))
}

// Parse reads keys of 32 bytes in base64, separated by commas or white space, newest first.
func Parse(text string) (*Keyring, error) {
	var keys []key
	for i, encoded := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		raw, decodeErr := base64.StdEncoding.DecodeString(encoded)
		aead, err := chacha20poly1305.NewX(raw)
		if decodeErr != nil || err != nil {
			return nil, fmt.Errorf("encryption key %d is not 32 bytes in base64; make one with: openssl rand -base64 32", i+1)
		}
		keys = append(keys, key{id: digest("berth key id "+string(raw), idSize), aead: aead})
	}
	if len(keys) == 0 {
		return nil, errors.New("the encryption key is empty")
	}
	ring := &Keyring{}
	ring.keys.Store(&keys)
	return ring, nil
}

// Seal encrypts plain. The label says where it belongs, such as "cluster/prod": it opens under no other.
func (r *Keyring) Seal(label string, plain []byte) []byte {
	return r.seal(digest(label, labelSize), plain)
}

// Open decrypts what Seal made under the same label.
func (r *Keyring) Open(label string, sealed []byte) ([]byte, error) {
	labelDigest, plain, err := r.open(sealed)
	if err == nil && !bytes.Equal(labelDigest, digest(label, labelSize)) {
		err = ErrDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("decrypt %s: %w", label, err)
	}
	return plain, nil
}

// Reseal encrypts a sealed value again with the newest key, under the label that it has.
func (r *Keyring) Reseal(sealed []byte) ([]byte, error) {
	labelDigest, plain, err := r.open(sealed)
	if err != nil {
		return nil, err
	}
	return r.seal(labelDigest, plain), nil
}

func (r *Keyring) seal(labelDigest, plain []byte) []byte {
	newest := r.current()[0]
	header := slices.Concat([]byte{format}, newest.id, labelDigest)
	nonce := random(nonceSize)
	return newest.aead.Seal(slices.Concat(header, nonce), nonce, plain, header)
}

func (r *Keyring) open(sealed []byte) (labelDigest, plain []byte, err error) {
	if len(sealed) < headerSize+nonceSize || sealed[0] != format {
		return nil, nil, ErrDamaged
	}
	header, rest := sealed[:headerSize], sealed[headerSize:]
	sealer, ok := r.keyOf(header)
	if !ok && r.reload() {
		sealer, ok = r.keyOf(header)
	}
	if !ok {
		return nil, nil, ErrUnknownKey
	}
	if plain, err = sealer.aead.Open(nil, rest[:nonceSize], rest[nonceSize:], header); err != nil {
		return nil, nil, ErrDamaged
	}
	return header[1+idSize:], plain, nil
}

func (r *Keyring) keyOf(header []byte) (key, bool) {
	for _, k := range r.current() {
		if bytes.HasPrefix(header[1:], k.id) {
			return k, true
		}
	}
	return key{}, false
}

func digest(text string, size int) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:size]
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data) // It never fails.
	return data
}
