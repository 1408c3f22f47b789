package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// InWorkspace returns the current profile's client and the workspace to act in:
// the one named, or else the profile's, or else the user's only one.
func InWorkspace(ctx context.Context, name string) (*Client, string, error) {
	profile, err := Current()
	if err != nil {
		return nil, "", err
	}
	c, err := profile.Client()
	if name == "" {
		name = profile.Workspace
	}
	if err == nil && name == "" {
		name, err = c.onlyWorkspace(ctx)
	}
	return c, name, err
}

func (c *Client) onlyWorkspace(ctx context.Context) (string, error) {
	names, err := c.Names(ctx, "/workspaces", "name")
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", errors.New("you are in no workspace: ask an owner or an admin to add you to one")
	case len(names) > 1:
		return "", fmt.Errorf("choose a workspace with --workspace or `berth workspace use`: %.300s", strings.Join(names, ", "))
	}
	return names[0], nil
}

// Names reads one field of every item of a list.
func (c *Client) Names(ctx context.Context, path, field string) ([]string, error) {
	items, err := All[map[string]any](ctx, c, path)
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = fmt.Sprint(item[field])
	}
	return names, err
}
