// Package workspace keeps the tenants: their members, and their bindings to clusters.
package workspace

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/wording"
)

// WorkspaceSettings are what an admin chooses for a workspace.
type WorkspaceSettings struct {
	Description        string `json:"description,omitempty" maxLength:"500"`
	LifetimeSeconds    int64  `json:"lifetimeSeconds,omitempty" minimum:"0" maximum:"315360000" doc:"How long a new instance runs before it is stopped, unless it says otherwise; 0 is for ever"`
	MaxLifetimeSeconds int64  `json:"maxLifetimeSeconds,omitempty" minimum:"0" maximum:"315360000" doc:"How far ahead a deployer can set an expiry; 0 is no limit"`
	IdleLimitSeconds   int64  `json:"idleLimitSeconds,omitempty" minimum:"0" maximum:"315360000" doc:"How long all the GPUs of an instance may be idle before its stop is announced; at least 10, or 0 for no limit"`
}

// NewWorkspace creates a workspace.
type NewWorkspace struct {
	Name string `json:"name"`
	WorkspaceSettings
}

// Workspace is a tenant.
type Workspace struct {
	Name string `json:"name"`
	WorkspaceSettings
	Role      authz.Role `json:"role" enum:"viewer,deployer,owner" doc:"The caller's role"`
	Bindings  []Binding  `json:"bindings"`
	CreatedAt time.Time  `json:"createdAt"`

	IdleGraceSeconds int64  `json:"idleGraceSeconds,omitempty" doc:"The time from that announcement to the stop"`
	IdleWarning      string `json:"idleWarning,omitempty" doc:"Where the idle limit has no effect"`
	// Version is that of the settings, and also changes when a binding is added. Each binding has its own.
	etag.Version
}

// Workspaces holds the workspaces.
type Workspaces struct {
	db       *db.DB
	clusters *cluster.Clusters
	tokens   *cache.Expiring
	// syncing holds a mutex for each cluster's cohort.
	syncing sync.Map
}

// New returns the workspaces kept in d.
func New(d *db.DB, clusters *cluster.Clusters) *Workspaces {
	return &Workspaces{db: d, clusters: clusters, tokens: cache.NewExpiring()}
}

// Create adds a workspace with no members and no bindings.
func (w *Workspaces) Create(ctx context.Context, request NewWorkspace) error {
	if err := kube.CheckName("name", request.Name); err != nil {
		return err
	}
	if err := request.validate(); err != nil {
		return err
	}
	_, err := w.db.Exec(ctx, `INSERT INTO workspaces (name, description, lifetime_seconds, max_lifetime_seconds, created_at, etag, idle_limit_seconds)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		request.Name, request.Description, request.LifetimeSeconds, request.MaxLifetimeSeconds, db.Now(), etag.New(), request.IdleLimitSeconds)
	if db.IsDuplicate(err) {
		return fault.Conflict.Fieldf("name", "workspace %s already exists", request.Name)
	}
	if err == nil {
		request.noteChanges(ctx, WorkspaceSettings{})
	}
	return err
}

// Update replaces a workspace's settings.
func (w *Workspaces) Update(ctx context.Context, name string, settings WorkspaceSettings, when etag.Condition) error {
	if err := settings.validate(); err != nil {
		return err
	}
	return w.db.Locked(ctx, usersLock, func(ctx context.Context) error {
		stored, err := w.Get(ctx, authz.Caller{Admin: true}, name)
		if err := cmp.Or(err, stored.Meets(when)); err != nil {
			return err
		}
		settings.noteChanges(ctx, stored.WorkspaceSettings)
		_, err = w.db.Exec(ctx, `UPDATE workspaces SET description = $2, lifetime_seconds = $3, max_lifetime_seconds = $4, etag = $5, idle_limit_seconds = $6 WHERE name = $1`,
			name, settings.Description, settings.LifetimeSeconds, settings.MaxLifetimeSeconds, etag.New(), settings.IdleLimitSeconds)
		return err
	})
}

// Meets is an error unless the condition holds for the workspace.
func (w Workspace) Meets(when etag.Condition) error { return when.Check("workspace "+w.Name, w.ETag) }

func (s WorkspaceSettings) validate() error {
	if s.MaxLifetimeSeconds > 0 && s.LifetimeSeconds > s.MaxLifetimeSeconds {
		return fault.Invalid.Fieldf("lifetimeSeconds", "the default lifetime of %s is above the maximum of %s",
			wording.Duration(seconds(s.LifetimeSeconds)), wording.Duration(seconds(s.MaxLifetimeSeconds)))
	}
	return s.validateIdleLimit()
}

// Get returns a workspace, if the caller may see it.
func (w *Workspaces) Get(ctx context.Context, caller authz.Caller, name string) (Workspace, error) {
	found, err := w.visible(ctx, caller, `w.name = $4`, name)
	if err != nil {
		return Workspace{}, err
	}
	if len(found) == 0 {
		return Workspace{}, missing(name)
	}
	return found[0], nil
}

// List returns the workspaces that the caller may see, by name. A search is a part of the name.
func (w *Workspaces) List(ctx context.Context, caller authz.Caller, search string, page db.Page) (db.List[Workspace], error) {
	found, err := w.visible(ctx, caller, `w.name > $4 AND ($6 = '' OR replace(w.name, $6, '') <> w.name) ORDER BY w.name LIMIT $5`,
		page.After, page.Fetch(), strings.ToLower(search))
	return db.Cut(page, found, func(w Workspace) string { return w.Name }), err
}

func (w *Workspaces) visible(ctx context.Context, caller authz.Caller, condition string, args ...any) ([]Workspace, error) {
	scan := func(row db.Row) (found Workspace, err error) {
		err = row.Scan(&found.Name, &found.Description, &found.LifetimeSeconds, &found.MaxLifetimeSeconds, &found.IdleLimitSeconds, &found.CreatedAt, &found.ETag, &found.Role)
		return found, err
	}
	found, err := db.All(ctx, w.db, scan, `SELECT w.name, w.description, w.lifetime_seconds, w.max_lifetime_seconds, w.idle_limit_seconds, w.created_at, w.etag,
			CASE WHEN $2 THEN 'owner' ELSE m.role END
		FROM workspaces w LEFT JOIN members m ON m.workspace = w.name AND m.username = $1
		WHERE ($2 OR m.role IS NOT NULL) AND $3 IN ('', w.name) AND `+condition, append([]any{caller.Name, caller.Admin, caller.Only}, args...)...)
	for i := 0; i < len(found) && err == nil; i++ {
		found[i].Bindings, err = w.bindings(ctx, `b.workspace = $1`, found[i].Name)
		err = cmp.Or(err, w.explainIdleLimit(ctx, &found[i]))
	}
	return found, err
}

// Delete removes a workspace with its bindings, which must hold no instances.
func (w *Workspaces) Delete(ctx context.Context, name string) error {
	bindings, err := w.bindings(ctx, `b.workspace = $1`, name)
	if err != nil {
		return err
	}
	for _, b := range bindings {
		if err := w.Unbind(ctx, b, etag.Condition{}); err != nil {
			return err
		}
	}
	return w.DeleteUnbound(ctx, name)
}

// DeleteUnbound removes a workspace whose bindings have been removed. One that was added since is a conflict.
func (w *Workspaces) DeleteUnbound(ctx context.Context, name string) error {
	err := w.db.Locked(ctx, usersLock, func(ctx context.Context) error {
		if err := w.noteLostMembers(ctx, name); err != nil {
			return err
		}
		_, err := w.db.Exec(ctx, `DELETE FROM workspaces WHERE name = $1`, name)
		return err
	})
	if db.IsForeignKey(err) {
		return fault.Conflict.Errorf("workspace %s was bound to a cluster meanwhile: try again", name)
	}
	return err
}

func missing(name string) error { return fault.NotFound.Errorf("there is no workspace %q", name) }

func seconds(n int64) time.Duration { return time.Duration(n) * time.Second }
