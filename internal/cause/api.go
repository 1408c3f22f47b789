package cause

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-sh/berth/internal/report"
)

// Related is what is missing.
const (
	// UnknownKind has a Related with only the kind, and its apiVersion in Detail.
	UnknownKind           Simple = "api/unknown-kind"
	MissingNamespace      Simple = "reference/missing-namespace"
	MissingServiceAccount Simple = "reference/missing-service-account"
	MissingPriorityClass  Simple = "reference/missing-priority-class"
	MissingRuntimeClass   Simple = "reference/missing-runtime-class"
)

// Detail is the node port or the address that a Service asks for.
const (
	// NodePortOutOfRange assumes the default range, which a cluster can change and does not tell.
	NodePortOutOfRange  Simple = "api/invalid/node-port-range"
	NodePortInUse       Simple = "api/node-port-in-use"
	ClusterIPOutOfRange Simple = "api/invalid/cluster-ip-range"
	ClusterIPInUse      Simple = "api/invalid/cluster-ip-in-use"
)

// Detail is the API server's reply.
const (
	// RequestRejected is a refusal that names no field of which validation could say more.
	RequestRejected   Simple = "api/invalid/reply"
	Undecodable       Simple = "api/wrong-type/reply"
	ReferenceConflict Simple = "reference/conflict"
	PatchFailed       Simple = "upgrade/patch-failed"
	ServerWarning     Simple = "api/server-warning"
)

const (
	// NamespaceTerminating has the Namespace as Related.
	NamespaceTerminating Simple = "reference/namespace-terminating"
	AlreadyExists        Simple = "upgrade/already-exists"
	// ImmutableField is an upgrade that changes Fields, which cannot change.
	ImmutableField Simple = "upgrade/immutable-field"
	// UnknownField has the field's path in Detail.
	UnknownField           Simple = "api/unknown-field"
	ApplyWithoutName       Simple = "api/invalid/no-name"
	ApplyWithManagedFields Simple = "api/invalid/managed-fields"
	ApplyWithOtherUID      Simple = "api/invalid/uid"
	ApplyWithOtherVersion  Simple = "api/invalid/resource-version"
	NoIPv6                 Simple = "api/invalid/no-ipv6"
	DuplicateObject        Simple = "api/duplicate-object"
	// ObjectTooLarge has a Shortfall of bytes.
	ObjectTooLarge Simple = "api/too-large"
)

// FieldError is what Kubernetes' validation says of one field. The cause's Detail has the rest: the field, its
// value and the rule that they break or, of a field that is required, only why it is.
type FieldError struct {
	Field string
	Type  field.ErrorType
}

// Invalid is an object that Kubernetes' validation refuses, with the reply in Detail.
type Invalid struct {
	FieldError
	// Value is the one that was refused, if it is a text.
	Value string
	// Supported are the values that the field takes, if it takes only a few.
	Supported []string
	Mistake   Mistake
}

// Mistake is a common way to make an object invalid.
type Mistake int

const (
	MountWithoutVolume Mistake = iota + 1
	SelectorMismatch
	RequestAboveLimit
	// OwnerNameTooLong leaves no room for the suffix that a controller adds.
	OwnerNameTooLong
)

// LeftoverField is a valid manifest that clashes with a field that the live object keeps.
type LeftoverField struct{ FieldError }

// RemovedVersion is like UnknownKind, for a version that Kubernetes has removed in 1.Minor.
type RemovedVersion struct{ Minor uint }

// WrongType is a value that does not decode. Detail quotes it, if it may be shown.
type WrongType struct {
	Field string
	// Wanted is zero if the field takes no other type either.
	Found, Wanted reflect.Kind
}

// DuplicateEntry is a list with two items that server-side apply cannot tell apart. Detail is their key.
type DuplicateEntry struct{ List string }

// SuspectUnit is a legal quantity whose unit is probably a slip. Detail has it as it was written.
type SuspectUnit struct {
	Resource, Meant string
	Amount          resource.Quantity
}

// FieldConflict is a server-side apply that changes Fields which another manager has set.
type FieldConflict struct {
	Manager string
	// Live quotes the present values of those fields that may be shown.
	Live map[string]string
}

// ApproximateVersion is a cluster of one minor version that was checked with the rules of another.
type ApproximateVersion struct{ Cluster, Rules uint }

func (Invalid) Code() report.Code            { return "api/invalid" }
func (LeftoverField) Code() report.Code      { return "upgrade/leftover-field" }
func (RemovedVersion) Code() report.Code     { return "api/removed-version" }
func (WrongType) Code() report.Code          { return "api/wrong-type" }
func (DuplicateEntry) Code() report.Code     { return "api/duplicate-entry" }
func (SuspectUnit) Code() report.Code        { return "api/suspect-unit" }
func (FieldConflict) Code() report.Code      { return "upgrade/field-conflict" }
func (ApproximateVersion) Code() report.Code { return "api/approximate-version" }

const (
	// DefinedInCRDs says that the chart's crds/ folder, which Helm skips this time, defines an unknown kind.
	DefinedInCRDs Topic = "defined-in-crds"
	// DefinedInTemplates says that a template defines it, which is too late for Helm.
	DefinedInTemplates Topic = "defined-in-templates"
	// InBuiltInGroup says that no operator could define it.
	InBuiltInGroup Topic = "in-built-in-group"
	// KindUnstated says that the document lacks its apiVersion or its kind.
	KindUnstated Topic = "kind-unstated"
	// ServedAs has in Detail one apiVersion that does serve it.
	ServedAs Topic = "served-as"
	// FurtherReply has more of Kubernetes' reply in Detail.
	FurtherReply Topic = "further-reply"
	// ExistingNames lists in Detail the objects that could be named instead.
	ExistingNames Topic = "existing-names"
	FieldDropped  Topic = "field-dropped"
	// ClusterIsNewer has the newest version that Berth knows in Detail.
	ClusterIsNewer Topic = "cluster-is-newer"
	// QuotesPlaceholder says that the reply or the refused value holds what a snapshot put in place of a withheld text.
	QuotesPlaceholder Topic = "quotes-placeholder"
	// AllocatedTo has the Service as Object, and AllocatedElsewhere keeps another tenant's name out of the report.
	AllocatedTo        Topic = "allocated-to"
	AllocatedElsewhere Topic = "allocated-elsewhere"
	// ServiceRanges lists in Detail the cluster's ranges of addresses.
	ServiceRanges Topic = "service-ranges"
	// SameQuantity has the SuspectUnit of a field that the cause has too.
	SameQuantity Topic = "same-quantity"
)

const (
	// FieldsOfKind has the apiVersion and the kind as its Object's name.
	FieldsOfKind       Part = "fields-of-kind"
	NewerFields        Part = "newer-fields"
	FieldConflicts     Part = "field-conflicts"
	ImmutableSecret    Part = "immutable-secret"
	FixedClusterIP     Part = "fixed-cluster-ip"
	NodePortsElsewhere Part = "node-ports-elsewhere"
	NodePortRange      Part = "node-port-range"
)

const (
	NoRulesForVersion   Reason = "no-rules-for-version"
	NoRulesForFields    Reason = "no-rules-for-fields"
	NoUsableCRD         Reason = "no-usable-crd"
	CRDUnread           Reason = "crd-unread"
	NoManagedFields     Reason = "no-managed-fields"
	SecretDataRedacted  Reason = "secret-data-redacted"
	NoServiceCIDR       Reason = "no-service-cidr"
	CustomNodePortRange Reason = "custom-node-port-range"
)

// Placeholder stands in a snapshot file for a withheld text. It is valid wherever a name is.
const Placeholder = "berth-withheld"
