package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// DefaultServer is where `berth serve` listens unless told otherwise.
const DefaultServer = "http://127.0.0.1:8080"

// Profile is what `berth login` remembers. Its JSON is a stored format.
type Profile struct {
	Server    string `json:"server"`
	Token     string `json:"token,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

// Current is the saved profile under BERTH_SERVER, BERTH_TOKEN and BERTH_WORKSPACE.
// A saved token goes only to the server that issued it.
func Current() (Profile, error) {
	profile, err := Saved()
	if err != nil {
		return Profile{}, err
	}
	server, err := ParseServer(cmp.Or(os.Getenv("BERTH_SERVER"), profile.Server, DefaultServer))
	if server != profile.Server {
		profile = Profile{Server: server}
	}
	profile.Token = cmp.Or(os.Getenv("BERTH_TOKEN"), profile.Token)
	profile.Workspace = cmp.Or(os.Getenv("BERTH_WORKSPACE"), profile.Workspace)
	return profile, err
}

// Client returns a client for a profile that is signed in.
func (p Profile) Client() (*Client, error) {
	if p.Token == "" {
		return nil, fmt.Errorf("you are not signed in to %s: run `berth login`, or set BERTH_TOKEN", p.Server)
	}
	return &Client{Server: p.Server, Token: p.Token}, nil
}

// ParseServer reads an address as people type it. Without a scheme it is https, except on this machine.
func ParseServer(address string) (string, error) {
	if !strings.Contains(address, "://") {
		scheme := "https://"
		if host, _, _ := strings.Cut(address, ":"); host == "localhost" || host == "127.0.0.1" {
			scheme = "http://"
		}
		address = scheme + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return "", errors.New("a server's address has the form https://berth.example.com")
	}
	return strings.TrimSuffix(strings.TrimRight(address, "/"), "/api/v1"), nil
}

// Saved reads the profile's file. If there is none, the profile is empty.
func Saved() (profile Profile, err error) {
	path, err := profilePath()
	if err != nil {
		return profile, nil // With no home there is no file, and the variables may be enough.
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return profile, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &profile)
	}
	if err != nil {
		return profile, fmt.Errorf("%s cannot be read; remove it and sign in again: %w", path, err)
	}
	return profile, nil
}

// Save replaces the profile's file in one step, readable only by its owner.
func (p Profile) Save() error {
	path, err := profilePath()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "config-*")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(p), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

func profilePath() (string, error) {
	if path := os.Getenv("BERTH_CONFIG"); path != "" {
		return path, nil
	}
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "berth", "config.json"), err
}
